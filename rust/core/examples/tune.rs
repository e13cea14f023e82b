//! Searches a profile's constants on a corpus, and prints the entry to paste.

use std::error::Error;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use contextree::compression::DEFAULT_CONNECTION_MEMORY;
use contextree::compression::tuning::{Corpus, CorpusUse, Tuner};

const USAGE: &str = "\
cargo run --release --features tuning --example tune -- --profile ID [OPTIONS] FILE...

  --profile ID    the entry of compression/engine/profiles/entries.rs to start from
  --as USE        whole (the default): each file is one frame
                  lines: each line is a message on one connection
                  records: half of the lines train a dictionary, and the rest are records
  --memory BYTES  a connection's memory, for lines
  --seconds N     stop after this long (default 60); 0 only measures
  --neutral       start from neutral constants in place of the entry's
";

fn tune() -> Result<(), Box<dyn Error>> {
    let mut arguments = pico_args::Arguments::from_env();
    if arguments.contains(["-h", "--help"]) {
        print!("{USAGE}");
        return Ok(());
    }
    let profile = arguments.value_from_str("--profile")?;
    let memory = arguments.opt_value_from_str("--memory")?;
    let used_as = match (arguments.opt_value_from_str::<_, String>("--as")?.as_deref(), memory) {
        (Some("lines"), _) => {
            CorpusUse::Lines { memory: memory.unwrap_or(DEFAULT_CONNECTION_MEMORY) }
        }
        (_, Some(_)) => return Err("--memory needs --as lines".into()),
        (None | Some("whole"), _) => CorpusUse::Whole,
        (Some("records"), _) => CorpusUse::Records,
        (Some(other), _) => {
            return Err(format!("--as must be whole, lines or records, not {other}").into());
        }
    };
    let seconds = arguments.opt_value_from_str("--seconds")?.unwrap_or(60);
    let is_neutral = arguments.contains("--neutral");
    let paths = arguments.finish();
    let read = |path: &std::ffi::OsString| {
        std::fs::read(path).map_err(|why| format!("{}: {why}", path.display()))
    };
    let files = paths.iter().map(read).collect::<Result<_, _>>()?;

    let start = Instant::now();
    let mut tuner = Tuner::new(profile, Corpus::new(files, used_as)?)?;
    let entry_sizes = tuner.sizes().to_vec();
    eprintln!("the entry: {:.1} bytes (geometric mean)", tuner.mean_size());
    if is_neutral {
        tuner.reset()?;
        eprintln!("neutral constants: {:.1}", tuner.mean_size());
    }
    let mut goes_on = true;
    while goes_on {
        goes_on = tuner.sweep(start.checked_add(Duration::from_secs(seconds)))?;
        eprintln!("after {:.0?}: {:.1}", start.elapsed(), tuner.mean_size());
    }
    for ((path, before), after) in paths.iter().zip(entry_sizes).zip(tuner.sizes()) {
        eprintln!("{}: {before} to {after}", path.display());
    }
    print!("{}", tuner.entry());
    Ok(())
}

fn main() -> ExitCode {
    let Err(error) = tune() else { return ExitCode::SUCCESS };
    eprintln!("tune: {error}\n\n{USAGE}");
    ExitCode::FAILURE
}
