//! autoland's decisions, with no I/O.
//!
//! A [`run::Run`] is the fold of its [`event::Event`]s. [`decide::decide`] takes one input and
//! returns the events that follow from it; the engine stores them and then starts the
//! [`job::Job`]s that they name.

pub mod agent;
pub mod alert;
pub mod answer;
pub mod board;
pub mod briefing;
pub mod check;
pub mod choice;
pub mod commands;
pub mod config;
pub mod decide;
pub mod event;
pub mod fields;
pub mod flow;
pub mod graph;
pub mod guard;
pub mod halt;
pub mod hidden;
pub mod ids;
pub mod issue;
pub mod job;
pub mod ledger;
pub mod message;
pub mod outlook;
pub mod problem;
pub mod proposal;
pub mod pull;
pub mod qa;
pub mod queue;
pub mod release;
pub mod renumbering;
pub mod run;
pub mod schema;
pub mod secrets;
pub mod settings;
pub mod spanned;
pub mod status;
pub mod stop_gate;
pub mod task;
pub mod template;
pub mod test_plan;
pub mod text;
pub mod timesheet;
mod turns;
pub mod values;
pub mod verification;
pub mod work_list;
pub mod workers;
pub mod workflow;
