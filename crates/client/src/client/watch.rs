//! What the debug window sees and does.
