//! Programs written against a released commit must still compile. There is nothing to run.

#![allow(deprecated, unused, clippy::all)]

mod c6e256e;
