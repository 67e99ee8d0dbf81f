//! Which files hold credentials. Confined commands cannot read them, and the file tools ask.

use std::path::{Path, PathBuf};

/// Under the home folder.
const PLACES: [&str; 28] = [
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".kube",
    ".password-store",
    ".netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".my.cnf",
    ".git-credentials",
    ".vault-token",
    ".databrickscfg",
    ".mozilla",
    ".docker/config.json",
    ".cargo/credentials.toml",
    ".cache/huggingface/token",
    ".ollama/id_ed25519",
    ".config/gcloud",
    ".config/gh/hosts.yml",
    ".config/rclone",
    ".config/op",
    ".config/git/credentials",
    ".config/google-chrome",
    ".config/chromium",
    ".local/share/keyrings",
    "Library/Keychains",
];
const SYSTEM: [&str; 3] = ["/etc/shadow", "/etc/gshadow", "/etc/ssl/private"];

/// Anywhere.
pub const NAMES: [&str; 11] = [
    ".env",
    ".envrc",
    ".netrc",
    ".git-credentials",
    ".pgpass",
    "id_rsa",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
    "credentials.json",
    "terraform.tfstate",
];
pub const ENDINGS: [&str; 5] = [".env", ".p12", ".pfx", ".kdbx", ".key"];
/// A `.env.*` with one of these endings is meant to be shared.
const TEMPLATES: [&str; 4] = [".example", ".sample", ".template", ".dist"];

#[derive(Clone)]
pub struct Credentials {
    /// With links resolved.
    pub places: Vec<PathBuf>,
}

impl Credentials {
    /// `own` are the files in which `ods` keeps keys and conversations.
    pub fn find(own: &[PathBuf]) -> Self {
        let home = std::env::home_dir().unwrap_or_default();
        let places = PLACES
            .iter()
            .map(|place| home.join(place))
            .chain(SYSTEM.iter().map(PathBuf::from))
            .chain(own.iter().cloned());
        Self { places: places.filter(|place| place.exists()).flat_map(|place| place.canonicalize()).collect() }
    }

    /// `path` has its links resolved, and is not a folder.
    pub fn holds(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let ends = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
        // Certificates and public keys share this ending with private keys.
        let private_pem = name.ends_with(".pem") && (name.contains("key") || name.contains("priv"));
        NAMES.contains(&&*name)
            || ends(&ENDINGS)
            || private_pem
            || name.starts_with(".env.") && !ends(&TEMPLATES)
            || self.places.iter().any(|place| path.starts_with(place))
    }
}
