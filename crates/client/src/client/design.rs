//! The designer's controls, and why a source sounds as it does.
