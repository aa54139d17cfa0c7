mod accuracy;
mod big;
mod constants;
mod methods;
mod simulated;
