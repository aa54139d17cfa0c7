//! A strict CPU simulator for AMD GPU code objects.
