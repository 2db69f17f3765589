//! The game's side of Nextroom: its protocol and a client, with no GPU or sound-card code.
