//! The library as other programs and its own readers meet it.

mod examples;
mod layers;
