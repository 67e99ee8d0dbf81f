//! Whether each MCP server starts and lists its tools.

use futures_util::future::join_all;

use super::Check;
use crate::app::App;
use crate::contract::ErrorKind;
use crate::host::mcp::Server;

pub async fn checks(app: &App) -> Vec<Check> {
    match app.mcp.all() {
        Ok(servers) => join_all(servers.iter().map(|server| check(server))).await,
        Err(error) => vec![Check::failed("mcp", error, "correct mcp.json")],
    }
}

async fn check(server: &Server) -> Check {
    match server.start().await {
        Ok(catalog) => Check::ok("mcp", format!("{} answers; tools: {}", server.name, catalog.tools.len())),
        Err(error) if error.kind == ErrorKind::Declined => Check::warn("mcp", error, "leave offline mode to use it"),
        Err(error) => Check::failed("mcp", error, format!("mend it, or run \"ods mcp remove {}\"", server.name)),
    }
}
