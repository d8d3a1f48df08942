//! The paths under which the first release had its items. Programs written against it use them.

pub use lsphook_model::{finding, limits, path};

pub mod checker {
    pub use crate::checkers::checker::*;
}

pub mod client {
    pub use crate::broker::client::*;
}

pub mod engine {
    pub use crate::broker::check::{CheckRequest, Checked, Unchecked};
    pub use crate::broker::decider::{Decider as Engine, Handle, Mode};
    pub use crate::broker::status::{HookTiming, ServerStatus, Status};
    pub use crate::scout::{Access, Routed, Survey};
}

pub mod environment {
    pub use crate::config::Environment;
}

pub mod logging {
    pub use crate::broker::logging::*;
}

pub mod lsp {
    pub use crate::checkers::lsp::*;
}

pub mod probe {
    pub use crate::checkers::probe::*;
}

pub mod report {
    use std::path::Path;

    pub use lsphook_decisions::report::*;
    pub use lsphook_model::plain::{counted, excerpt, plain, shorten};

    use crate::config::Policy;

    pub fn render(news: &News, policy: &Policy, folder: &Path) -> Rendered {
        lsphook_decisions::report::render(news, &Asides::default(), &policy.caps(), folder)
    }
}

pub mod routing {
    pub use crate::checkers::routing::*;
}

pub mod text {
    pub use lsphook_model::text::*;

    pub use crate::files::text::{FileEncoding, Unreadable, decode, read, read_bytes};
}

pub mod wire {
    pub use crate::broker::wire::*;
}

pub mod workspace {
    pub use crate::files::workspace::*;
}
