//! What the broker runs is held by the kernel, and work trees share what they can.

mod guards;
mod kernels;
mod managers;
mod memory;
mod programs;
mod work_trees;

use crate::support::Sandbox;

/// A crate with nothing wrong, to which the fixture adds.
fn package(fixture: &str) -> Sandbox {
    let sandbox = Sandbox::new(
        "
        //- .gitignore
        target
        //- Cargo.toml
        package = { name = 'demo', version = '0.1.0', edition = '2021' }
        //- src/lib.rs
        pub const ONE: u8 = 1;
        ",
    );
    sandbox.write_all(fixture);
    sandbox.with_tools(&["cargo"])
}
