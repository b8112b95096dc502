//! GitHub's GraphQL API, which has no conditional requests, and fails with the status 200.

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Ask, Client, Unavailable};

#[derive(Deserialize)]
struct Answer<T> {
    data: T,
}

impl Client {
    /// The data that `document` gives. The inner error is GitHub's reason for giving none.
    pub(crate) fn graphql<T: DeserializeOwned>(
        &self,
        document: &str,
        variables: Value,
    ) -> Result<Result<T, String>> {
        let request = json!({"query": document, "variables": variables});
        let reply = self.exchange(&address(&self.base), Ask::Graph(&request))?;
        // This is how it reports a fault of its own, or a query that ran out of time.
        ensure!(!reply.complaint.starts_with("Something went wrong"), Unavailable(reply.failure()));
        if matches!(reply.status, 200 | 403) && !reply.complaint.is_empty() {
            return Ok(Err(reply.complaint));
        }
        Ok(Ok(reply.json::<Answer<T>>()?.data))
    }
}

/// An Enterprise server has it beside its REST API, and not below.
fn address(rest: &str) -> String {
    format!("{}/graphql", rest.strip_suffix("/v3").unwrap_or(rest))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_address_follows_from_that_of_the_rest_api() {
        assert_eq!(super::address("https://api.github.com"), "https://api.github.com/graphql");
        assert_eq!(super::address("https://git.test/api/v3"), "https://git.test/api/graphql");
    }
}
