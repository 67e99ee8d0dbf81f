//! Searching and reading Jira and Confluence.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::contract::{Action, Declared, Effect, Grant, Output, Result, Scope, TypedTool};
use crate::host::atlassian::Site;
use crate::host::{net, secrets, web};

const JIRA: &str = "jira ticket issue bug sprint epic";
const CONFLUENCE: &str = "confluence wiki runbook";
const LAST_PAGE: usize = 100;

pub struct JiraSearch;
pub struct JiraIssue;
pub struct ConfluenceSearch;
pub struct ConfluencePage;

fn request<F: Future<Output = Result<Output>> + Send + 'static>(
    product: &'static str,
    text: &str,
    work: impl FnOnce(Site, String) -> F,
) -> Result<Action> {
    let (site, text) = (Site::from_variables(product)?, secrets::mask(text).into_owned());
    let what = format!("sends {text:?} to {}", net::origin(&site.base));
    let effect = Declared { what, asks: true, network: true, grant: Grant::FirstUse, ..Declared::default() };
    Ok(Action::new(vec![Effect::Declared(effect)], work(site, text)))
}

fn number(page: Option<usize>) -> usize {
    page.unwrap_or(1).clamp(1, LAST_PAGE)
}

#[derive(Deserialize, JsonSchema)]
pub struct Search {
    query: String,
    page: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Issue {
    key: String,
    page: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Page {
    id: String,
    page: Option<usize>,
}

#[async_trait]
impl TypedTool for JiraSearch {
    const NAME: &str = "jira_search";
    const DESCRIPTION: &str = "Find Jira issues by words or JQL";
    const CUES: &str = JIRA;
    type Args = Search;

    async fn prepare(&self, args: Search, _: &Scope) -> Result<Action> {
        request("JIRA", &args.query, move |site, query| async move {
            Ok(site.search_issues(&query, number(args.page)).await?.into())
        })
    }
}

#[async_trait]
impl TypedTool for JiraIssue {
    const NAME: &str = "jira_get_issue";
    const DESCRIPTION: &str = "Read a Jira issue and its comments";
    const CUES: &str = JIRA;
    type Args = Issue;

    async fn prepare(&self, args: Issue, &Scope { tokens, .. }: &Scope) -> Result<Action> {
        request("JIRA", &args.key, move |site, key| async move {
            web::paged(&site.issue(&key).await?, number(args.page), tokens)
        })
    }
}

#[async_trait]
impl TypedTool for ConfluenceSearch {
    const NAME: &str = "confluence_search";
    const DESCRIPTION: &str = "Find Confluence pages by words or CQL";
    const CUES: &str = CONFLUENCE;
    type Args = Search;

    async fn prepare(&self, args: Search, _: &Scope) -> Result<Action> {
        request("CONFLUENCE", &args.query, move |site, query| async move {
            Ok(site.search_pages(&query, number(args.page)).await?.into())
        })
    }
}

#[async_trait]
impl TypedTool for ConfluencePage {
    const NAME: &str = "confluence_get_page";
    const DESCRIPTION: &str = "Read a Confluence page";
    const CUES: &str = CONFLUENCE;
    type Args = Page;

    async fn prepare(&self, args: Page, &Scope { tokens, .. }: &Scope) -> Result<Action> {
        request("CONFLUENCE", &args.id, move |site, id| async move {
            web::paged(&site.page(&id).await?, number(args.page), tokens)
        })
    }
}
