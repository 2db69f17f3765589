//! Nextroom's debug window.
