//! Tells which of the user's variables steps must not get, and keeps their values out of text.

use serde_json::Value;

/// Parts of a name that mark a credential.
const SECRET_PARTS: [&str; 9] = [
    "SECRET",
    "TOKEN",
    "PASSWORD",
    "PASSWD",
    "CREDENTIAL",
    "PRIVATE",
    "WEBHOOK",
    "APIKEY",
    "COOKIE",
];
const SECRET_WORDS: [&str; 9] =
    ["KEY", "KEYS", "PASS", "PWD", "AUTH", "DSN", "SALT", "CERT", "PAT"];
/// The start of a word in a name that marks a database or a broker.
const STORE_STARTS: [&str; 12] = [
    "DATABASE",
    "POSTGRES",
    "PGHOST",
    "PGUSER",
    "PGDATABASE",
    "PGSERVICE",
    "MYSQL",
    "MONGO",
    "REDIS",
    "SQL",
    "SUPABASE",
    "KAFKA",
];
const STORE_SCHEMES: [&str; 9] =
    ["postgres", "mysql", "mariadb", "mongodb", "redis", "amqp", "mssql", "sqlserver", "jdbc"];
const MASK: &str = "[secret]";

fn words(name: &str) -> impl Iterator<Item = String> {
    name.split(['_', '-', '.']).map(str::to_ascii_uppercase)
}

fn names_a_secret(name: &str) -> bool {
    name != "PWD"
        && words(name).any(|word| {
            SECRET_WORDS.contains(&&*word) || SECRET_PARTS.iter().any(|part| word.contains(part))
        })
}

/// Whether `value` is the address of a database or a broker.
pub fn is_store_address(value: &str) -> bool {
    value.contains("://") && STORE_SCHEMES.iter().any(|scheme| value.starts_with(scheme))
}

/// The password in a URL.
fn password(value: &str) -> Option<&str> {
    let authority = value.split_once("://")?.1.split('/').next()?;
    authority
        .rsplit_once('@')
        .map(|(user, _)| user.split_once(':').map_or(user, |(_, password)| password))
}

fn looks_random(value: &str, length: usize) -> bool {
    let is_token = |word: &str| {
        word.len() >= length
            && word.contains(|c: char| c.is_ascii_digit())
            && word.contains(char::is_alphabetic)
    };
    !value.starts_with(['/', '~', '.']) && value.split(['/', '?', '&', ' ', '.']).any(is_token)
}

/// Whether a line of a `.env` file could let a step reach the user's real data or spend their money.
pub fn needs_consent(name: &str, value: &str) -> bool {
    let is_plain = value.is_empty()
        || ["true", "false", "0", "1"].contains(&&*value.to_ascii_lowercase())
        || ["sqlite:", "file:"].iter().any(|local| value.starts_with(local));
    let names_a_store = words(name)
        .any(|word| word == "DB" || STORE_STARTS.iter().any(|start| word.starts_with(start)));
    !is_plain
        && (names_a_secret(name)
            || names_a_store
            || is_store_address(value)
            || password(value).is_some()
            || looks_random(value, 24))
}

/// The values that must stay out of journals, logs and commits.
#[derive(Clone, Debug, Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    /// Finds the secrets among variables. A value such as `postgres` or `changeme` is left out,
    /// since masking it would garble honest text.
    pub fn among<'a>(variables: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let secret = |(name, value): (&str, &'a str)| {
            let value = password(value).or_else(|| names_a_secret(name).then_some(value))?;
            let is_long =
                value.len() >= 20 && !value.starts_with(['/', '~']) && !value.contains("://");
            (is_long || looks_random(value, 10)).then_some(value)
        };
        // Output comes a line at a time, so each line of a key is a secret of its own.
        let lines = variables.into_iter().filter_map(secret).flat_map(str::lines).map(str::trim);
        Self::from_values(lines.filter(|line| line.len() >= 10 && !line.starts_with("-----")))
    }

    /// Secrets that [`Self::values`] gave.
    pub fn from_values<'a>(values: impl IntoIterator<Item = &'a str>) -> Self {
        let mut values: Vec<String> =
            values.into_iter().filter(|value| !value.is_empty()).map(str::to_owned).collect();
        // One that holds another must be masked first.
        values.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        values.dedup();
        Self(values)
    }

    /// Each secret. None has a line break.
    pub fn values(&self) -> &[String] {
        &self.0
    }

    /// `text`, with each secret masked.
    pub fn mask(&self, text: &str) -> String {
        let present = self.0.iter().filter(|secret| text.contains(*secret));
        present.fold(text.to_owned(), |text, secret| text.replace(secret, MASK))
    }

    /// Masks every text in `value`, keys too.
    pub fn mask_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.mask(text),
            Value::Array(values) => values.iter_mut().for_each(|value| self.mask_json(value)),
            Value::Object(fields) => {
                fields.values_mut().for_each(|value| self.mask_json(value));
                *fields = std::mem::take(fields)
                    .into_iter()
                    .map(|(key, value)| (self.mask(&key), value))
                    .collect();
            }
            _ => {}
        }
    }

    /// Whether `new` holds a secret that `old` does not.
    pub fn are_added(&self, old: &str, new: &str) -> bool {
        self.0.iter().any(|secret| new.contains(secret) && !old.contains(secret))
    }
}

/// `log`, with the values of the HTTP headers masked that carry credentials in encoded forms.
pub fn without_credential_headers(log: &str) -> String {
    const HEADERS: [&str; 4] = ["authorization:", "cookie:", "api-key:", "-token:"];
    let mask = |line: &str| {
        let small = line.to_ascii_lowercase();
        let ends = HEADERS.iter().filter_map(|name| Some(small.find(name)? + name.len()));
        ends.min().map_or_else(|| line.to_owned(), |end| format!("{} {MASK}", &line[..end]))
    };
    log.lines().map(mask).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_and_databases_need_consent_and_plain_settings_do_not() {
        let withheld = [
            ("STRIPE_KEY", "abc"),
            ("db_host", "localhost"),
            ("STORE", "postgres://localhost/app"),
            ("MIRROR", "https://me:pw@example.com"),
            ("ALERTS", "https://example.com/hook/T0a1b2c3d4e5f6g7h8i9j0k1l2m"),
        ];
        let passed = [
            ("AUTHOR", "Me"),
            ("API_URL", "https://example.com/v2"),
            ("DATABASE_URL", "sqlite:///dev.db"),
            ("AUTH_ENABLED", "false"),
            ("KEYBOARD", "dvorak"),
        ];
        assert_eq!(withheld.map(|(name, value)| needs_consent(name, value)), [true; 5]);
        assert_eq!(passed.map(|(name, value)| needs_consent(name, value)), [false; 5]);
    }

    #[test]
    fn only_values_that_cannot_be_ordinary_words_are_masked() {
        let secrets = Secrets::among([
            ("API_TOKEN", "tok-8f3a91c2d7"),
            ("DB_PASSWORD", "postgres"),
            ("URL", "postgres://app:hunter2hunter2@db/app"),
            ("SSL_CERT_FILE", "/etc/ssl/certs/ca-certificates-2024.crt"),
            ("PWD", "project-number-1234567"),
        ]);
        assert_eq!(
            secrets.mask("postgres tok-8f3a91c2d7 hunter2hunter2"),
            "postgres [secret] [secret]"
        );
        assert_eq!(secrets.values().len(), 2);
    }
}
