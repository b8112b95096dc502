//! testkit

pub mod model_server;
