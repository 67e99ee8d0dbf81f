//! A streamed reply on a real pseudo-terminal.

use std::time::Duration;

use crate::support::{Reply, World, key};

#[test]
fn a_reply_taller_than_the_window_keeps_each_line_once_through_a_resize() {
    let world = World::new();
    let items = (0..200).map(|index| format!("- **item** {index}\n"));
    let reply = items.fold(Reply::empty(), |reply, item| reply.and_text(&item));
    world.server.reply(reply.paced(Duration::from_millis(3)));

    let mut terminal = world.ods(&["ask", "list"]).size(10, 40).terminal();
    terminal.wait_for("item 20");
    terminal.resize(15, 60);

    let text = terminal.exits(0).text();
    let shown: Vec<_> = text.lines().filter(|line| line.contains("item")).collect();
    assert_eq!(shown, (0..200).map(|index| format!("• item {index}")).collect::<Vec<_>>());
}

#[test]
fn words_show_before_their_line_ends_and_what_was_held_fits_the_resized_window() {
    let world = World::new();
    let rest = format!("`{}", "磁盘 ".repeat(10));
    world.server.reply(Reply::text(&format!("The disk\nis {rest}")).then_hang());

    let mut terminal = world.ods(&["ask", "why"]).size(24, 80).terminal();
    terminal.wait_for("The disk\nis");
    terminal.resize(24, 30);
    terminal.send(key::CTRL_C);

    let text = terminal.exits(130).text();
    assert!(text.contains("\n磁盘 磁盘 磁盘 磁盘 磁盘"), "{text}");
    assert_eq!(text.matches("磁盘").count(), 10);
}

#[test]
fn wide_characters_wrap_under_their_bullet() {
    let world = World::new();
    world.server.reply(Reply::chunks(&["- 磁盘已经满了，请先", "清理**日志", "文件**，然后重启。"]));

    let text = world.ods(&["ask", "why"]).size(24, 21).terminal().exits(0).text();

    assert!(text.contains("• 磁盘已经满了，请先\n  清理日志文件，然后\n  重启。"), "{text}");
}

#[test]
fn a_reply_cannot_send_its_own_codes_to_the_terminal() {
    let world = World::new();
    world.server.reply(Reply::chunks(&["a\x1b", "]0;title\x07\n```sh\nls \x1b[8m\n```"]));

    let mut terminal = world.ods(&["ask", "why"]).terminal();

    assert!(terminal.exits(0).text().contains("a␛]0;title␇\n\nls ␛[8m"), "{}", terminal.text());
    assert!(!terminal.raw().contains("\x1b]0;"));
}
