pub mod checker;
pub mod lsp;
pub mod probe;
pub mod routing;
