//! `/daydream`: a few useless lines on recent topics. It has no tools, and is never saved.

use futures_util::StreamExt;

use crate::app::Conversation;
use crate::contract::{Chunk, Event, Frontend, Message, Request, Result};
use crate::ui::text::clip;

const LENSES: [&str; 6] = [
    "a lighthouse that has forgotten the sea",
    "a library where the books migrate in autumn",
    "the night shift of a bakery on the moon",
    "a train that stops only at weekdays",
    "an orchard of slow clocks",
    "a river that keeps the minutes of its meetings",
];

pub async fn daydream(conversation: &Conversation, frontend: &dyn Frontend) -> Result<()> {
    let typed = conversation.session.in_sight().filter_map(|entry| entry.typed.as_deref()).collect::<Vec<_>>();
    let topics: Vec<_> = typed.iter().rev().take(3).map(|text| clip(text, 80)).collect();
    let topics = if topics.is_empty() { "an idle terminal".into() } else { topics.join("; ") };
    let prompt = format!(include_str!("daydream.md"), topics = topics, lens = LENSES[fastrand::usize(..LENSES.len())]);
    let model = conversation.app.model_named(conversation.chosen_model(), frontend).await?;
    frontend.show(Event::waiting("daydreaming"))?;
    let request = Request {
        messages: vec![Message::user(prompt)],
        max_tokens: 160,
        temperature: Some(1.0),
        ..Request::default()
    };
    let mut chunks = model.chat(request).await?;
    while let Some(chunk) = chunks.next().await {
        if let Chunk::Text(text) = chunk? {
            frontend.show(Event::Text { text })?;
        }
    }
    Ok(())
}
