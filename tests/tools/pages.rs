//! Opens each page in a headless browser, uses it as a reader would, and checks what it then shows.

use std::os::unix::fs::MetadataExt;
use std::process::Command;

use serde_json::{Value, json};

use crate::{assert_has, run, tool};

/// Comes before the page's own script, and reports after it.
const DRIVER: &str = r#"<script>
const errors = [];
addEventListener("error", (event) => errors.push(event.message));
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((element) => element.textContent);
const press = (key) => document.dispatchEvent(new KeyboardEvent("keydown", { key }));
const open = (element) => { element.open = true; element.dispatchEvent(new Event("toggle")); };
addEventListener("load", () => {
  let answer;
  try { answer = (() => { SCRIPT })(); } catch (error) { errors.push(String(error)); }
  const faults = [...errors, ...all("img, [src], [href]").map((element) => element.outerHTML)];
  if (/NaN|undefined|Infinity|\[object/.test(document.querySelector("main").innerHTML)) faults.push("a value is missing");
  document.documentElement.textContent = JSON.stringify({ answer, faults, title: document.title })
    .replace(/[<>&\u00a0]/g, (letter) => "\\u" + letter.charCodeAt(0).toString(16).padStart(4, "0"));
});
</script>"#;

/// Runs a tool, and returns what `script` returns on its page.
fn browse(line: &str, script: &str) -> Value {
    let ((name, arguments), folder) = (line.split_once(' ').unwrap(), tempfile::tempdir().unwrap());
    let page = folder.path().join("page.html");
    let ran = tool(name, ["--html", page.to_str().unwrap()].into_iter().chain(arguments.split(' ')));
    let markup = std::fs::read_to_string(&page).expect(&ran.errors);
    std::fs::write(&page, markup.replacen("<body>", &format!("<body>{}", DRIVER.replace("SCRIPT", script)), 1))
        .unwrap();
    let mut browser = Command::new("chromium");
    browser.args(["--headless", "--disable-gpu", "--disable-background-networking", "--dump-dom"]);
    // Chromium has no sandbox for the superuser, and refuses to start unless it is told so.
    browser.args((page.metadata().unwrap().uid() == 0).then_some("--no-sandbox"));
    browser.arg("--host-resolver-rules=MAP * ~NOTFOUND").arg(format!("--user-data-dir={}", folder.path().display()));
    let dump = run(browser.arg(&page)).succeeded().output;
    let shown: Value = serde_json::from_str(&dump[dump.find('{').unwrap()..=dump.rfind('}').unwrap()]).expect(&dump);
    assert_eq!((&shown["faults"], &shown["title"]), (&json!([]), &json!(format!("brolga {name}"))));
    shown["answer"].clone()
}

#[test]
#[ignore = "needs Chromium"]
fn the_trace_steps_both_ways_by_keyboard() {
    let script = "const keys = ['ArrowRight', 'ArrowRight', 'ArrowRight', 'ArrowRight', 'ArrowRight', 'ArrowRight',
                                'ArrowLeft', 'ArrowLeft', 'ArrowLeft', 'ArrowDown', 'End', 'ArrowRight', 'Home'];
                  return keys.map((key) => (press(key), [all('.frame').length, ...texts('#status, .current, .frame g text')].join(' | ')));";
    let views = browse("trace --method Frames.recover --source-path examples Frames", script);
    let view = |index: usize| views[index].as_str().unwrap();
    assert_has(
        view(2),
        &["1 | Step 4 of 10", "return 1 + divide(42, divisor);", "4 invokestatic Frames.divide", "int 42"],
    );
    assert_has(view(5), &["2 | Step 6 of 10", "return dividend / divisor;", "int dividend = 42"]);
    assert_eq!(view(8), view(2));
    assert_has(view(9), &["1 | The exception table of Frames.recover has a handler", "0..8 → 9"]);
    assert_has(view(11), &["popped, and returns int -1"]);
    assert_has(view(12), &["A frame is pushed for Frames.recover"]);
}

#[test]
#[ignore = "needs Chromium"]
fn the_explanation_zooms_filters_and_opens() {
    let script = "const frame = () => all('.flame g').find((it) => it.textContent.startsWith('Shapes.total'));
                  frame().dispatchEvent(new Event('click'));
                  const search = document.querySelector('#compilations input');
                  search.value = 'shapes.total';
                  search.dispatchEvent(new Event('input'));
                  all('details').forEach(open);
                  return {
                    width: Number(frame().querySelector('rect').getAttribute('width')),
                    columns: texts('.chosen h3'),
                    isFiltered: texts('#compilations summary').every((text) => text.startsWith('Shapes.total')),
                    charts: all('#memory figure svg').length,
                    text: texts('#findings, #compilations, #deoptimizations, #memory, .layout').join(' '),
                  };";
    let page = browse("explain -Xbatch --method Shapes.total --class Ring --source-path examples Shapes 1000", script);
    assert_eq!((&page["width"], &page["isFiltered"], &page["charts"]), (&json!(1200), &json!(true), &json!(3)));
    assert_eq!(page["columns"], json!(["Source", "Bytecode", "Optimised graph", "Machine code"]));
    let expected =
        ["not inlined: the call is megamorphic", "Deoptimised at", "padding", "Layout of Shapes$Ring: 24 bytes"];
    assert_has(page["text"].as_str().unwrap(), &expected);
}

#[test]
#[ignore = "needs Chromium"]
fn the_benchmark_plots_its_ratios_and_its_warm_up() {
    let script =
        "return [all('.ratios circle').length, all('#warm-up figure').length, all('#warm-up .mark').length > 0];";
    let bench = |workload| browse(&format!("bench --runs 3 --tiers interpreted,cold {workload}"), script);
    assert_eq!(bench("Shapes 10"), json!([1, 2, true]));
    assert_eq!(bench("--method Subjects.spin 100"), json!([1, 3, true]));
}

#[test]
#[ignore = "needs Chromium"]
fn what_comes_from_the_program_stays_text() {
    let script =
        "press('Home'); const first = document.body.innerText; press('End'); return first + document.body.innerText;";
    for tool in ["trace", "explain"] {
        let text = browse(&format!("{tool} --method markup --source-path tests/tools Subjects markup"), script);
        assert_has(
            text.as_str().unwrap(),
            &["// </script><img src=x onerror=", "ldc \"</script><img src=x>\"", "'run'\">\u{1b}[2J"],
        );
    }
    let text = browse("bench --runs 3 --tiers cold Subjects 0 </script><img/src=x>", script);
    assert_has(text.as_str().unwrap(), &["</script><img/src=x>"]);
}
