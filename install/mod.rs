//! Registers the hooks in each harness's settings, and takes them out again.
