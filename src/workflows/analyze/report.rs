//! What a run leaves behind: a script that stands alone, a notebook, and a page.

use base64::Engine;
use serde_json::json;

use super::attempt::{Language, Work};
use super::{Analysis, Outcome, Record};
use crate::contract::Result;
use crate::host::authoring::html_text as escape;

pub const IMPORTS: &str = "import numpy as np\nimport pandas as pd\n\nnp.random.seed(0)\npd.set_option(\"display.width\", 200, \"display.max_columns\", 50)\n";

impl Analysis<'_> {
    /// The work with all that it takes to load the data. It needs nothing of `ods`.
    pub(super) async fn standalone(&self, work: &Work) -> Result<String> {
        let loaders: String = self.tables.iter().map(|table| table.code.as_str()).collect();
        let body = match work.language {
            Language::Sql => {
                let printer: String = Self::value(self.lab.request("printer", "", "", self.frontend).await?)?;
                format!("{printer}\n\nshow(db.execute({}))", json!(work.code))
            }
            Language::Python => {
                let frames: String =
                    self.tables.iter().map(|table| format!("{0} = db.table({0:?}).df()\n", table.name)).collect();
                // Models say `df` whatever they are told.
                let alias = self
                    .tables
                    .first()
                    .filter(|_| self.tables.len() == 1)
                    .map(|table| format!("df = {}\n", table.name));
                let plots = if work.code.contains("plt.") { "import matplotlib.pyplot as plt\n" } else { "" };
                format!("{plots}{IMPORTS}{frames}{}\n{}", alias.unwrap_or_default(), work.code)
            }
        };
        Ok(format!("import duckdb\n\ndb = duckdb.connect()\n{loaders}\n{body}\n"))
    }
}

pub fn write(record: &Record, profile: &str, solution: &str, outcome: &Outcome) -> Result<()> {
    let plots = outcome.plots.iter().filter_map(|plot| std::fs::read(plot).ok());
    let plots: Vec<_> = plots.map(|png| base64::engine::general_purpose::STANDARD.encode(png)).collect();
    let question = &record.setup.question;
    let answer = outcome
        .answer
        .clone()
        .unwrap_or_else(|| format!("No verified answer: {}", outcome.reason.as_deref().unwrap_or_default()));
    record.write("result.json", &format!("{:#}\n", json!(outcome)))?;

    let stream = json!({"output_type": "stream", "name": "stdout", "text": outcome.output});
    let pictures =
        plots.iter().map(|png| json!({"output_type": "display_data", "metadata": {}, "data": {"image/png": png}}));
    let outputs: Vec<_> = [stream].into_iter().chain(pictures).collect();
    let text = |id: &str, text: &str| json!({"cell_type": "raw", "id": id, "metadata": {}, "source": text});
    let code = json!({
        "cell_type": "code", "id": "solution", "metadata": {}, "execution_count": 1, "source": solution,
        "outputs": outputs,
    });
    let kernel = json!({"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}});
    let cells = [text("question", question), code, text("answer", &answer)];
    record.write(
        "analysis.ipynb",
        &format!("{:#}\n", json!({"nbformat": 4, "nbformat_minor": 5, "metadata": kernel, "cells": cells})),
    )?;

    let inputs: String = record
        .setup
        .inputs
        .iter()
        .map(|input| format!("{}\nSHA-256 {}\n", input.path.display(), input.sha256))
        .collect();
    let page = format!(
        include_str!("report.html"),
        question = escape(question),
        answer = escape(&answer),
        plots = plots
            .iter()
            .map(|png| format!("<img alt=\"A plot from the solution\" src=\"data:image/png;base64,{png}\">\n"))
            .collect::<String>(),
        output = escape(&outcome.output),
        solution = escape(solution),
        data = escape(&format!("{inputs}\n{profile}")),
    );
    record.write("report.html", &page)
}
