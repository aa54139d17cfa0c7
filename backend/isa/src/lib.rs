//! AMD GPU targets and their instructions: encoding, decoding and printing.
