//! Tells a user who has looked away that a turn is over.

use super::tty::Tty;

/// Where there is no desktop, as over ssh, the terminal's bell rings instead. The text of the turn stays out of it,
/// since desktops keep notifications and show them on a locked screen.
pub fn show(body: String) -> std::thread::JoinHandle<()> {
    std::thread::spawn(move || {
        let shown = notify_rust::Notification::new().appname("ods").summary("ods has finished").body(&body).show();
        if let (Err(_), Some(tty)) = (shown, Tty::open()) {
            let _ = tty.write("\x07");
        }
    })
}
