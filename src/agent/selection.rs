//! Which tools the model is told of. The list at the prompt's start never changes; tools that fit a request are
//! named in that request's message, and the rest are found with `find_tools`.

use std::collections::HashMap;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{Agent, Registry, context};
use crate::contract::{Action, Event, Result, Scope, Tool, ToolSpec, TypedTool};
use crate::host::rank::rank;
use crate::host::search::Listing;
use crate::host::{tokens, words};

pub const CALL_TOOL: &str = "call_tool";
/// A model with no tool support is a weak one, and reaches for whatever it is shown. It meets these only when they fit.
const OCCASIONAL: [&str; 11] = [
    "describe_data",
    "sql",
    "python",
    "install_package",
    "web_search",
    "fetch_url",
    "recall",
    "forget",
    "skill",
    "subagent",
    "add_knowledge",
];
const SUGGESTED: usize = 3;
const SUGGESTED_TOKENS: usize = 150;
const FOUND: usize = 10;

#[derive(Default)]
pub struct Offered {
    pub(super) tools: Vec<ToolSpec>,
    /// What describing them takes.
    pub(super) tokens: usize,
}

impl Agent {
    /// The same for every turn of a session, until a cue adds to its end.
    pub(super) fn offered(&self) -> &Offered {
        self.offered.get_or_init(|| {
            let tools = self.choose_tools();
            Offered { tokens: context::tool_tokens(&tools, self.model.info().tools), tools }
        })
    }

    fn choose_tools(&self) -> Vec<ToolSpec> {
        let native = self.model.info().tools;
        let mut specs = self.dispatcher.registry.specs();
        specs.retain(|spec| native || !OCCASIONAL.contains(&spec.name.as_str()));
        if !self.index.is_empty() {
            specs.push(Tool::spec(&FindTools(Registry::default())));
            // A server passes on only calls of the tools in its list, while in text any name can be written.
            let parameters = json!({"type": "object", "properties": {"name": {"type": "string"}, "arguments": {"type": "object"}}, "required": ["name"]});
            specs.extend(native.then(|| ToolSpec {
                name: CALL_TOOL.into(),
                description: "Call one of those other tools".into(),
                parameters,
            }));
        }
        let said: Vec<_> = self.said.split(|c: char| !c.is_alphanumeric() && c != '_').map(str::to_lowercase).collect();
        let is_said = |word: &str| said.iter().any(|other| other == word || other.strip_suffix('s') == Some(word));
        let is_cued =
            |tool: &dyn Tool| !tool.cues().is_empty() && (tool.cues().split(' ').any(is_said) || is_said(&tool.name()));
        specs.extend(self.dispatcher.registry.specs_of(is_cued));
        specs
    }

    /// Whether `request` opens with some tool's cue, or fits a plugin's or a server's tool.
    pub fn has_tool_for(&self, request: &str) -> bool {
        let opening = request.split_whitespace().take(5).collect::<Vec<_>>().join(" ");
        !self.dispatcher.registry.specs_of(|tool| words::says(&opening, tool.cues())).is_empty()
            || rank(&self.index, request).iter().any(|found| found.is_close)
    }

    /// Lines on the few other tools that fit `request`, leaving out those that the model was `told` of.
    pub async fn suggest_tools(&self, request: &str, told: impl Fn(&str) -> bool) -> String {
        let (registry, native) = (&self.dispatcher.registry, self.model.info().tools);
        let occasional = if native { String::new() } else { index_of(registry, is_occasional) };
        let (index, mut lines) = (occasional + &self.index, String::new());
        for found in rank(&index, request).into_iter().filter(|found| found.is_close).take(SUGGESTED) {
            let Ok(Some((spec, _))) = registry.exactly(found.name).await else { continue };
            let line = format!("Tool{}: {}\n", if native { " (use call_tool)" } else { "" }, card(&spec, 120));
            if !told(&line) && tokens::estimate(&lines) + tokens::estimate(&line) <= SUGGESTED_TOKENS {
                lines += &line;
            }
        }
        lines
    }
}

fn is_occasional(tool: &dyn Tool) -> bool {
    OCCASIONAL.contains(&tool.name().as_str())
}

fn index_of(registry: &Registry, wanted: impl Fn(&dyn Tool) -> bool) -> String {
    registry.specs_of(wanted).iter().map(|spec| format!("{}\t{}\n", spec.name, spec.description)).collect()
}

fn card(spec: &ToolSpec, length: usize) -> String {
    format!("{}: {}", spec.signature(), start(&spec.description, length))
}

fn start(text: &str, length: usize) -> String {
    text[..text.floor_char_boundary(length)].split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Best first. People and small models seldom use a description's own words, so meaning counts most where it is known.
async fn search<'a>(registry: &Registry, index: &'a str, query: &str, scope: &Scope) -> Result<Vec<&'a str>> {
    const WORDS_WEIGHT: f32 = 0.15;
    let by_words = rank(index, query);
    let cosines = match registry.knowledge.as_ref().filter(|knowledge| knowledge.has_model()) {
        Some(knowledge) => {
            let texts = index.lines().map(|line| start(&line.replace('_', " ").replace('\t', ": "), 300)).collect();
            knowledge.closeness(texts, query.into(), &*scope.frontend).await
        }
        None => Ok(Vec::new()),
    };
    let cosines = cosines.or_else(|error| {
        scope.frontend.show(Event::notice(format!("searching by words alone: {error:#}"))).map(|()| Vec::new())
    })?;
    let mut scores: HashMap<_, _> = index.lines().filter_map(|line| line.split('\t').next()).zip(cosines).collect();
    for found in &by_words {
        *scores.entry(found.name).or_default() += WORDS_WEIGHT * found.score / by_words[0].score;
    }
    let mut names: Vec<_> = scores.keys().copied().collect();
    names.sort_by(|a, b| scores[b].total_cmp(&scores[a]).then((a.len(), a).cmp(&(b.len(), b))));
    Ok(names)
}

pub struct FindTools(pub Registry);

#[derive(Deserialize, JsonSchema)]
pub struct Args {
    query: String,
}

#[async_trait]
impl TypedTool for FindTools {
    const NAME: &str = "find_tools";
    const DESCRIPTION: &str = "Search for other tools, if none of these fits";
    type Args = Args;

    async fn prepare(&self, args: Args, scope: &Scope) -> Result<Action> {
        let (registry, scope) = (self.0.clone(), scope.clone());
        Ok(Action::new(Vec::new(), async move {
            let index = index_of(&registry, |tool| is_occasional(tool) || !tool.cues().is_empty())
                + &registry.index(true, &*scope.frontend).await;
            let mut listing = Listing::new(scope.tokens);
            for (place, name) in
                search(&registry, &index, &args.query, &scope).await?.into_iter().take(FOUND).enumerate()
            {
                let Ok(Some((spec, _))) = registry.exactly(name).await else { continue };
                listing.push(format_args!("{}", card(&spec, 200)));
                // The likeliest come with what it takes to call them rightly the first time.
                for (name, schema) in spec.properties().filter(|_| place < 2).take(8) {
                    let kind = schema
                        .get("enum")
                        .or(schema.get("type"))
                        .map(ToString::to_string)
                        .unwrap_or_default()
                        .replace('"', "");
                    let about = start(schema["description"].as_str().unwrap_or_default(), 80);
                    if kind != "string" || !about.is_empty() {
                        listing.push(format_args!("  {name} ({}) {about}", start(&kind, 80)));
                    }
                }
            }
            Ok(listing.finish("[no tool matches; try other words]").into())
        }))
    }
}
