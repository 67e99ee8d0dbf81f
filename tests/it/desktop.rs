//! Desktop control, under Xvfb.
#![cfg(target_os = "linux")]

use serde_json::json;

use crate::support::{MODEL, Model, Reply, World, eventually};

#[test]
#[ignore = "needs Xvfb and xterm"]
fn a_vision_model_types_into_a_window_with_leave_for_each_action_until_the_user_stops_it() {
    let mut world = World::new();
    world.config("desktop.enabled = true");
    world.server.reply(Reply::text("No."));
    world.ods(&["ask", "look at my screen"]).run().ok();
    assert!(
        !world.server.chat(0)["tools"].to_string().contains("desktop_"),
        "a model that cannot see is not offered them"
    );

    // The pointer starts in the middle of the screen.
    let start = |size: &str, file: &str| {
        let server =
            world.sh(&format!("exec Xvfb -displayfd 3 -nolisten tcp -noreset -screen 0 {size}x24 3>{file}")).spawn();
        eventually("Xvfb is up", || world.sh(&format!("cat {file}")).run().stdout.ends_with('\n'));
        (server, format!(":{}", world.read(file).trim()))
    };
    let ((_screen, display), (_tiny, cornered)) = (start("2560x1440", "display"), start("2x2", "corner"));
    world.set_env("DISPLAY", display);
    let _window = world.sh("exec xterm -geometry 80x24+1000+600 -e 'touch up; cat > typed'").spawn();
    eventually("xterm is up", || world.exists("up"));

    world.server.models([Model::named(MODEL).capabilities(&["completion", "tools", "vision"])]);
    world.sh("rm -r $ODS_HOME/cache").run().ok();
    world.server.reply(Reply::call("desktop_screenshot", json!({})));
    world.server.reply(Reply::call("desktop_type", json!({"text": "Hi there", "x": 550, "y": 350})));
    world
        .server
        .reply(Reply::call("desktop_key", json!({"key": "Enter", "x": 560, "y": 360})))
        .reply(Reply::text("Typed."));
    let mut terminal = world.ods(&["ask", "type in the window"]).terminal();
    for nth in 1..=3 {
        terminal.wait_until("it asks", |screen| screen.matches("Allow?").count() == nth).send("y");
    }
    terminal.exits(0);
    assert!(terminal.raw().contains('\x07'), "with no notification service, the bell rings");
    assert!(world.server.prompt(2).contains("1280 by 720") && world.server.chat(2).to_string().contains("iVBOR"));
    eventually("the window has the line", || world.read("typed") == "Hi there\n");
    world
        .ods(&["tools", "call", "--yes", "desktop_click", r#"{"x": 1, "y": 1}"#])
        .env("DISPLAY", cornered)
        .run()
        .exits(130);
}
