//! What counts as a secret, and what does not.

use ods::host::secrets::{MASK, mask};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

/// `@@` stands for the secret, which has 32 letters and digits.
const PLACES: &[&str] = &[
    "ghp_@@",
    "sk-ant-api03-@@",
    "${KEY:-hf_@@}",
    "x%3Dglpat-@@",
    "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.@@",
    "postgres://me:@@@db:5432/app",
    "redis://:p@ss@@@cache",
    "curl -H 'Authorization: Bearer @@' x",
    "{\"Authorization\": \"Basic @@==\"}",
    "X-Api-Key: @@",
    "export DB_PASSWORD=a(&@@",
    "password = '@@ and more'",
    "{\"api_key\": \"@@\"}",
    "clientSecret: @@",
    "login --token @@ --verbose",
    "login --password=@@",
    "https://x.test/?access_token=@@&page=2",
    "aws_secret_access_key = @@",
    "env['API_TOKEN'] = \"@@\"",
    "curl -u me:@@ x",
    "-----BEGIN RSA PRIVATE KEY-----\nMIIE@@@@\n@@\n-----END RSA PRIVATE KEY-----",
    "1  -----BEGIN PRIVATE KEY-----\n2  MIIE@@@@\n3  MIIE@@@@",
];

const PIECES: &[&str] = &[
    "password",
    "API_TOKEN",
    "--token",
    "Authorization",
    "Bearer",
    "-u",
    "=",
    ":",
    " ",
    "\"",
    "'",
    "\\",
    "\n",
    ",",
    "(",
    "]",
    "://",
    "@",
    ".",
    "é",
    "\u{1}",
    "%3D",
    "hunter22",
    "eyJhbGciOiJIUzI1",
    "ghp_a1B2c3D4e5F6g7H8i9J0",
    "[secret]",
    "password=",
    "password=\"",
    "token: '",
    "-----BEGIN PRIVATE KEY-----",
    "-----END",
    "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIB",
];

fn jumble() -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(PIECES), 0..14).prop_map(|pieces| pieces.concat())
}

#[test]
fn only_the_secret_is_replaced() {
    for (text, masked) in [
        ("PGPASSWORD=swordfish psql -h db", "PGPASSWORD=[secret] psql -h db"),
        ("password: hunter2 # old", "password: [secret] # old"),
        ("mysql://root:toor@db/app", "mysql://root:[secret]@db/app"),
        ("id AKIAIOSFODNN7EXAMPLE.", "id [secret]."),
        (r#"{"password": "a \"b\" c", "n": 1}"#, r#"{"password": "[secret]", "n": 1}"#),
        ("Authorization: Basic dXNlcjpwYXNz", "Authorization: Basic [secret]"),
    ] {
        assert_eq!(mask(text), masked);
    }
}

#[test]
fn code_and_prose_are_left_alone() {
    for text in [
        "max_tokens = 512",
        "token = next(it)",
        "password: str",
        "private_key: ec.EllipticCurvePrivateKey,",
        "token: Option<String>,",
        "secret: Uint8Array",
        "commit 5716bb7a0fe16f835545af6593c82b89dc7aa001",
        "connect(password=password, token=self.token)",
        "connect(password=pw)",
        "if password == 'hunter2':",
        "secret = sha256_digest",
        "Token::Utf8String",
        "export API_KEY=$OPENAI_API_KEY",
        "PASSWORD=\"${DB_PASSWORD}\"",
        "TOKEN=$(cat file)",
        "api_key: <your key>",
        "PASSWORD=os.getenv(\"X\")",
        "eos_token = \"</s>\"",
        "\"password\": \"Enter your password\"",
        "Reset your password: click the link.",
        "use --token to log in",
        "docker login --password-stdin",
        "docker run -u 1000:1000 x",
        "http://localhost:8080/a@b",
        "ssh://git@host:22/x",
        "PWD=/home/me",
        "hf_hub_download_with_retries",
        "sk-learn-1-6-release-notes",
        "Authorization: Bearer $TOKEN",
        "Bearer authentication",
        "private_key = ~/.ssh/id_ed25519",
        "550e8400-e29b-41d4-a716-446655440000",
        "line.starts_with(\"-----BEGIN PRIVATE KEY-----\") && more",
    ] {
        assert_eq!(mask(text), text);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_planted_secret_is_gone_from_text_and_from_json(
        place in prop::sample::select(PLACES),
        secret in "[a-z]7[A-Z][a-zA-Z0-9]{29}",
        prose in "[a-zé .]{0,20}",
    ) {
        let text = format!("{prose}\n{}\n{prose}", place.replace("@@", &secret));
        for text in [json!({ "text": text }).to_string(), text] {
            let masked = mask(&text);
            prop_assert!(!masked.contains(&secret[..8]) && !masked.contains(&secret[24..]), "{}", masked);
            prop_assert!(masked.contains(MASK));
        }
    }

    #[test]
    fn masking_twice_changes_nothing_more(text in prop_oneof![4 => jumble(), 1 => any::<String>()]) {
        let once = mask(&text);
        prop_assert_eq!(mask(&once), &*once);
    }

    #[test]
    fn json_stays_valid(key in jumble(), first in jumble(), second in jumble()) {
        let document = json!([{ &key: first }, { &key: 12345678 }, first, true, second]);
        for text in [document.to_string(), format!("{document:#}")] {
            prop_assert!(serde_json::from_str::<Value>(&mask(&text)).is_ok(), "{}", mask(&text));
        }
    }
}
