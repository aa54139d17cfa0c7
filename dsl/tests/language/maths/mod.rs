mod accuracy;
mod big;
mod complex;
mod constants;
mod halves;
mod methods;
mod runner;
mod simulated;
