//! One piece of code: asking for it, running it, doubting it, and having it mended.

use super::Analysis;
use crate::contract::{Event, Message, Request, Result, Stop};
use crate::host::data::{Reply, unprinted};
use crate::host::digest::condense;
use crate::workflows::code::first_block;

/// Tries at one piece of code.
const TRIES: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    Sql,
    Python,
}

pub struct Work {
    pub language: Language,
    pub code: String,
    pub reply: Reply,
}

impl Language {
    fn name(self) -> &'static str {
        if self == Self::Sql { "sql" } else { "python" }
    }

    fn fence(self) -> String {
        format!("```{}\n", self.name())
    }

    fn fenced(self, code: &str) -> String {
        format!("{}{code}\n```", self.fence())
    }
}

impl Analysis<'_> {
    /// One model call, or its recorded reply. `code` is its language and opening, and `messages` gets the tables'
    /// description.
    pub(super) async fn ask(
        &mut self,
        role: &str,
        code: Option<(Language, &str)>,
        messages: impl FnOnce(String) -> Vec<Message>,
    ) -> Result<String> {
        let step = self.record.next(role);
        self.model_calls += 1;
        if let Some(reply) = self.record.read(&format!("{step}.reply.md")) {
            return Ok(reply);
        }
        let model = self
            .host
            .model(self.record.setup.models.iter().rfind(|(of, _)| of == role).map(|(_, name)| name.as_str()))
            .await?;
        let mut messages = messages(self.tables_for(&*model));
        let told = code.map(|(_, opening)| opening).filter(|opening| !opening.is_empty() && !model.info().prefill);
        if let Some((opening, last)) = told.zip(messages.last_mut()) {
            last.text += &format!("\nBegin with: {opening}");
        }
        let prompt: String =
            messages.iter().map(|message| format!("## {:?}\n\n{}\n\n", message.role, message.text)).collect();
        self.record.write_prompt(&format!("{step}.prompt.md"), &prompt)?;
        let begun = code.filter(|_| model.info().prefill);
        messages.extend(begun.map(|(language, opening)| Message::assistant(language.fence() + opening)));
        let max_tokens = match (code, role) {
            (Some((Language::Python, _)), _) => 900,
            (_, "verifier" | "router") => 6,
            (_, "planner" | "finalizer") => 90,
            _ => 300,
        };
        let temperature = Some(if role == "debugger" { 0.3 } else { 0.0 });
        self.frontend.show(Event::waiting(role))?;
        let enough = |reply: &str| {
            code.is_some() && first_block(reply, begun.is_some()).closed
                || begun.is_some_and(|(_, opening)| !opening.is_empty()) && reply.contains("```\n")
                || role == "planner" && reply.trim_start().contains('\n') && !reply.trim().ends_with(':')
        };
        let request = Request { messages, max_tokens, temperature, copies: code.is_some(), ..Request::default() };
        let (mut reply, stop) = model.complete(request, self.frontend, enough).await?;
        // Half a query can be another, valid one.
        if stop == Stop::Length && code.is_some() {
            reply.clear();
        } else if let Some((language, opening)) = begun
            && !(first_block(&reply, true).opened && reply.contains(&language.fence()))
        {
            reply.insert_str(0, &(language.fence() + opening));
        }
        self.record.write(&format!("{step}.reply.md"), &reply).map(|()| reply)
    }

    /// The short path: one piece of code, asked for after examples that are like the question.
    pub(super) async fn directly(&mut self, language: Language) -> Result<Option<Work>> {
        let question = self.record.setup.question.clone();
        let examples = self.lab.request("examples", language.name(), &question, self.frontend).await?;
        let (examples, openings): (Vec<(String, String)>, Vec<String>) = Self::value(examples)?;
        let instructions = match language {
            Language::Sql => include_str!("prompts/query.md"),
            Language::Python => include_str!("prompts/script.md"),
        };
        self.write_code(language, true, &openings, move |tables| {
            let mut messages = vec![Message::system(format!("{instructions}{}", tables.trim_end()))];
            for (question, code) in &examples {
                messages.extend([Message::user(question), Message::assistant(language.fenced(code))]);
            }
            messages.push(Message::user(&question));
            messages
        })
        .await
    }

    /// Code that runs and passes the checks, or `None` with the reason in `problem`. `whole` says that it is meant
    /// to answer the whole question, and `openings` are how its tries begin.
    pub(super) async fn write_code(
        &mut self,
        language: Language,
        whole: bool,
        openings: &[String],
        prompt: impl Fn(String) -> Vec<Message>,
    ) -> Result<Option<Work>> {
        let mut history: Vec<Message> = Vec::new();
        for (number, role) in ["coder"].into_iter().chain(["debugger"; TRIES - 1]).enumerate() {
            let opening = openings.get(number).map_or("", String::as_str);
            let reply =
                self.ask(role, Some((language, opening)), |tables| [prompt(tables), history.clone()].concat()).await?;
            let (work, problem) = self.run_code(language, first_block(&reply, false).code().trim(), whole).await?;
            let Some(problem) = problem else { return Ok(Some(work)) };
            self.frontend.show(Event::notice(format!(
                "  {}",
                problem.lines().find(|line| !line.starts_with("at: ")).unwrap_or_default()
            )))?;
            let written = Message::assistant(language.fenced(&work.code));
            let stuck = history.contains(&written);
            history.extend([written, Message::user(format!("That is wrong: {problem}\nWrite it again, corrected."))]);
            self.problem = problem;
            if stuck || self.problem.contains("AMBIGUOUS") {
                break;
            }
        }
        Ok(None)
    }

    async fn run_code(&mut self, language: Language, code: &str, whole: bool) -> Result<(Work, Option<String>)> {
        let step = self.record.next("run");
        let (script, result) =
            (format!("{step}.{}", if language == Language::Sql { "sql" } else { "py" }), format!("{step}.result.json"));
        if let Some((code, (reply, problem))) =
            self.record.read(&script).zip(self.record.read(&result).and_then(|json| serde_json::from_str(&json).ok()))
        {
            return Ok((Work { language, code: code.trim().into(), reply }, problem));
        }
        let name = language.name();
        if self.record.read(&script).is_none() {
            let mended = Self::value(self.lab.request(&format!("mend_{name}"), code, "", self.frontend).await?).ok();
            self.record.write(&script, &format!("{}\n", mended.unwrap_or_else(|| code.to_owned())))?;
        }
        self.host.review(&self.record.folder.join(&script)).await?;
        let mut work = Work {
            language,
            code: self.record.read(&script).unwrap_or_default().trim().into(),
            reply: Reply::default(),
        };
        self.frontend.show(Event::ToolStarted {
            name: name.into(),
            title: work.code.split_whitespace().collect::<Vec<_>>().join(" "),
            args: work.code.as_str().into(),
        })?;
        let ran = match language {
            Language::Sql => self.lab.request("sql", &work.code, "", self.frontend).await,
            Language::Python => self.lab.request("script", &self.standalone(&work).await?, "", self.frontend).await,
        };
        let problem = match ran {
            Ok(reply) => {
                work.reply = reply;
                self.doubt(&work, whole).await?
            }
            Err(crash) => Some(crash.message),
        };
        self.record.write(&result, &serde_json::json!([work.reply, problem]).to_string())?;
        Ok((work, problem))
    }

    pub(super) async fn doubt(&self, work: &Work, whole: bool) -> Result<Option<String>> {
        let (output, question) = (work.reply.output.trim(), &self.record.setup.question);
        if let Some(error) = &work.reply.error {
            return Ok(Some(condense(error.split("\n\nLINE").next().unwrap_or(error), "", 200).text.trim().into()));
        }
        let doubts: Vec<String> = Self::value(
            self.lab.request("doubts", &work.code, if whole { question } else { "" }, self.frontend).await?,
        )?;
        if !doubts.is_empty() {
            return Ok(Some(doubts.join("; ")));
        }
        let is_blank = |word: &str| ["nan", "null"].contains(&word.to_lowercase().as_str());
        if work.code.is_empty()
            || output.is_empty() && work.reply.plots.is_empty()
            || output.ends_with("[no rows]")
            || output.rsplit([' ', '\n']).next().is_some_and(is_blank) && output.lines().count() < 3
        {
            return Ok(Some("it gives no result; check the names and values against the tables".into()));
        }
        // Code that prints the same with no data has not used the data.
        let words = |text: &str| {
            text.split(|c: char| !c.is_alphanumeric() && c != '_').map(str::to_lowercase).collect::<Vec<_>>()
        };
        let names_a_table = self.tables.iter().any(|table| words(&work.code).contains(&table.name));
        let invented = match work.language {
            Language::Sql => !names_a_table,
            Language::Python => {
                let blanks: String =
                    self.tables.iter().map(|table| format!("{} = pd.DataFrame()\n", table.name)).collect();
                let blind = self
                    .lab
                    .request(
                        "script",
                        &format!("{}{blanks}df = pd.DataFrame()\n{}", super::report::IMPORTS, work.code),
                        "",
                        self.frontend,
                    )
                    .await?;
                blind.plots.iter().for_each(|plot| _ = std::fs::remove_file(plot));
                let all_typed_in = output.contains(|c: char| c.is_ascii_digit())
                    && work.code.contains(output)
                    && !unprinted(output, &format!("{question} 0 1 2")).is_empty();
                blind.error.is_none() && blind.output == work.reply.output || all_typed_in
            }
        };
        let names: Vec<_> = self.tables.iter().map(|table| table.name.as_str()).collect();
        Ok(invented.then(|| {
            format!("it does not compute from the real data; use {} as given, and make up no rows", names.join(", "))
        }))
    }
}
