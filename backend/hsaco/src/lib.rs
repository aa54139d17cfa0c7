//! Writer and reader of AMD HSA code objects.
