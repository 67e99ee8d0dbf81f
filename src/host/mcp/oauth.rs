//! Signing in to a server with OAuth, and keeping the tokens in files that only their owner can read.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use rmcp::transport::auth::{
    AuthClient, AuthError, AuthorizationManager, AuthorizationRequest, AuthorizationSession, CredentialRefreshGuard,
    CredentialStore, InMemoryCredentialStore, OAuthClientConfig, StoredCredentials,
};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use url::Url;

use super::Server;
use super::definition::expand;
use super::http::Http;
use crate::contract::{Context, Error, Result};
use crate::host::{blocking, private};

pub(super) const TOKENS: &str = "tokens.json";
/// One that the authorization server handed out at registration. rmcp does not keep it.
pub(super) const CLIENT_SECRET: &str = "client-secret";
/// The server's last demand for a sign-in, which names the scopes that it wants.
pub(super) const CHALLENGE: &str = "challenge";
/// The demand that the tokens answered, which may be the only pointer to where they are renewed.
const ANSWERED: &str = "answered-challenge";
const PATIENCE: Duration = Duration::from_secs(300);

/// Adds the stored token to each request, if there is one, and renews it.
pub(super) async fn client(server: &Server) -> Result<AuthClient<Http>> {
    let mut manager = manager(server).await?;
    if server.state.join(TOKENS).exists() {
        manager.set_credential_store(TokenFile(server.state.join(TOKENS)));
        let attempt = "cannot use the stored sign-in";
        discover(&mut manager, &server.state.join(ANSWERED)).await.context(attempt)?;
        let registered = std::fs::read_to_string(server.state.join(CLIENT_SECRET)).ok();
        if !manager.initialize_from_store().await.context(attempt)? {
            // The tokens came from another authorization server than the one it names now.
            manager.set_credential_store(InMemoryCredentialStore::new());
        } else if let Some(secret) = configured_secret(server)?.or(registered) {
            let (id, _) = manager.get_credentials().await.context(attempt)?;
            let client = OAuthClientConfig::new(id, server.definition.address()?).with_client_secret(secret);
            manager.configure_client(client).context(attempt)?;
        }
    }
    Ok(AuthClient::new(Http::new(&server.name), manager))
}

async fn manager(server: &Server) -> Result<AuthorizationManager> {
    let (url, http) = (server.definition.address()?, Arc::new(Http::new(&server.name)));
    AuthorizationManager::new_with_oauth_http_client(url, http).await.context("bad address")
}

/// Finds the authorization server, by way of the challenge in this file if there is one.
async fn discover(manager: &mut AuthorizationManager, challenge: &Path) -> Result<(), AuthError> {
    let challenge = std::fs::read_to_string(challenge).ok().filter(|text| !text.is_empty());
    let found = manager.resolve_metadata_from_challenge(challenge.as_deref()).await?;
    manager.set_metadata(found.metadata);
    Ok(())
}

fn configured_secret(server: &Server) -> Result<Option<String>> {
    server.definition.oauth.client_secret.as_deref().map(expand).transpose()
}

/// A sign-in that waits for the user's browser.
pub struct Login {
    /// Where the user signs in.
    pub page: Url,
    session: AuthorizationSession,
    listener: TcpListener,
    state: PathBuf,
    registered_secret: Option<String>,
}

impl Login {
    pub async fn begin(server: &Server) -> Result<Self> {
        let attempt = format!("cannot sign in to {}", server.name);
        let settings = &server.definition.oauth;
        let listener = TcpListener::bind(("127.0.0.1", settings.callback_port.unwrap_or(0))).await.context(&attempt)?;
        let redirect = format!("http://{}/callback", listener.local_addr()?);

        let mut manager = manager(server).await?;
        manager.set_credential_store(TokenFile(server.state.join(TOKENS)));
        let challenge = server.state.join(if server.wants_login() { CHALLENGE } else { ANSWERED });
        discover(&mut manager, &challenge).await.context(&attempt)?;
        // Asking for one more scope must not lose those that were granted.
        let mut scopes = manager.select_initial_scopes(&[]).await;
        let earlier = TokenFile(server.state.join(TOKENS)).load().await.ok().flatten();
        scopes.extend(earlier.into_iter().flat_map(|earlier| earlier.granted_scopes));
        scopes.sort();
        scopes.dedup();

        let (id, registered_secret) = match &settings.client_id {
            Some(id) => (expand(id)?, None),
            None => {
                let wanted: Vec<_> = scopes.iter().map(String::as_str).collect();
                let client = manager
                    .register_client("ods", &redirect, &wanted)
                    .await
                    .context(&attempt)
                    .map_err(|error| error.hint("add the server with --client-id, or with a key in --header"))?;
                (client.client_id, client.client_secret)
            }
        };
        let mut request = AuthorizationRequest::new(redirect).with_scopes(scopes).with_preregistered_client(id);
        request.client_secret = configured_secret(server)?.or(registered_secret.clone());
        let session =
            AuthorizationSession::new(manager, request).await.map_err(|(_, cause)| cause).context(&attempt)?;
        // A program will be asked to open it.
        let page = Url::parse(&session.auth_url).ok().filter(|page| ["http", "https"].contains(&page.scheme()));
        let page = page.ok_or_else(|| Error::new(format!("{attempt}: its sign-in page is not a web address")))?;
        Ok(Self { page, session, listener, state: server.state.clone(), registered_secret })
    }

    pub async fn finish(self) -> Result<()> {
        let (mut browser, answer) = tokio::time::timeout(PATIENCE, self.callback())
            .await
            .map_err(|_| Error::new(format!("nobody signed in within {} minutes", PATIENCE.as_secs() / 60)))??;
        let outcome = match answer.query_pairs().find(|(name, _)| name == "error") {
            Some((_, reason)) => Err(Error::new(format!("the sign-in was refused: {reason}"))),
            None => self.session.handle_callback_url(answer.as_str()).await.context("the sign-in failed"),
        };
        let words = if outcome.is_ok() { "Signed in. You can close this page." } else { "Failed: see the terminal." };
        let head = format!("HTTP/1.1 200 OK\r\ncontent-type: text/plain\r\ncontent-length: {}\r\n\r\n", words.len());
        let _ = browser.write_all((head + words).as_bytes()).await;
        outcome?;
        let _ = std::fs::rename(self.state.join(CHALLENGE), self.state.join(ANSWERED));
        let _ = std::fs::remove_file(self.state.join(CLIENT_SECRET));
        self.registered_secret
            .map_or(Ok(()), |secret| private::replace(&self.state.join(CLIENT_SECRET), secret.as_bytes()))
    }

    /// The visit that carries this sign-in's `state`. Browsers also open connections that they never use.
    async fn callback(&self) -> Result<(TcpStream, Url)> {
        let state =
            |url: &Url| url.query_pairs().find(|(name, _)| name == "state").map(|(_, state)| state.into_owned());
        let mut visits = FuturesUnordered::new();
        loop {
            tokio::select! {
                accepted = self.listener.accept() => visits.push(read_visit(accepted?.0)),
                Some(visit) = visits.next() => {
                    if let Some(visit) = visit.filter(|(_, url)| state(url) == state(&self.page)) {
                        return Ok(visit);
                    }
                }
            }
        }
    }
}

async fn read_visit(mut stream: TcpStream) -> Option<(TcpStream, Url)> {
    let mut lines = BufReader::new((&mut stream).take(64 << 10)).lines();
    let first = lines.next_line().await.ok()??;
    while !lines.next_line().await.ok()??.is_empty() {}
    Some((stream, Url::parse("http://127.0.0.1").ok()?.join(first.split(' ').nth(1)?).ok()?))
}

struct TokenFile(PathBuf);

#[async_trait]
impl CredentialStore for TokenFile {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(std::fs::read(&self.0).ok().and_then(|text| serde_json::from_slice(&text).ok()))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        private::replace(&self.0, serde_json::json!(credentials).to_string().as_bytes()).map_err(internal)
    }

    /// rmcp asks for this also when discovery fails for a moment, so only a new sign-in or a logout ends the old one.
    async fn clear(&self) -> Result<(), AuthError> {
        Ok(())
    }

    /// A refresh token may work only once, so two instances must not both spend it.
    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        let file = self.0.clone();
        let lock = blocking(move || private::lock_beside(&file)).await.map_err(internal)?;
        Ok(Some(CredentialRefreshGuard::new(lock)))
    }
}

fn internal(error: Error) -> AuthError {
    AuthError::InternalError(error.message)
}
