//! Implements `terrace ui`, which serves the console and opens it in a browser.

use std::{
    io::Write,
    net::{Ipv4Addr, SocketAddr, TcpListener},
    path::PathBuf,
};

use anyhow::{Context, anyhow, ensure};
use clap::Args;
use tempfile::NamedTempFile;
use terrace_cluster::Cluster;
use terrace_core::api::names;
use tokio::signal::unix::{SignalKind, signal};

use super::{
    cluster::{ConnectionArgs, explain},
    files, output,
    settings::SettingsArgs,
};
use crate::console::{Console, Replay};

/// A port that stays the same keeps bookmarks, and links between colleagues, working.
const USUAL_PORT: u16 = 7420;

#[derive(Args)]
pub(super) struct Arguments {
    /// A loopback address and a port. The default is 127.0.0.1:7420, or a free port if that is taken.
    #[arg(long, value_name = "ADDR", value_parser = loopback)]
    listen: Option<SocketAddr>,
    /// Only print the address.
    #[arg(long)]
    no_open: bool,
    /// Show only these namespaces. The default is all, or the context's if you may not see all.
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_parser = namespace, conflicts_with = "replay")]
    namespaces: Vec<String>,
    /// Use no cluster, and show the captures or golden files under this folder.
    #[arg(long, value_name = "DIR")]
    replay: Option<PathBuf>,
    #[command(flatten, next_help_heading = "The server's settings, for --replay")]
    settings: SettingsArgs,
}

fn loopback(text: &str) -> Result<SocketAddr, &'static str> {
    let port = text.strip_prefix("localhost").unwrap_or(text).trim_start_matches(':').parse::<u16>();
    let address = port.map_or_else(|_| text.parse(), |port| Ok((Ipv4Addr::LOCALHOST, port).into()));
    match address {
        Ok::<SocketAddr, _>(address) if address.ip().is_loopback() => Ok(address),
        Ok(_) => Err(
            "the console acts with your rights and has no TLS, so it listens only on loopback. From another machine, use `ssh -L`",
        ),
        Err(_) => Err("expected an address such as 127.0.0.1:7420 or [::1]:7420"),
    }
}

fn namespace(text: &str) -> Result<String, &'static str> {
    names::is_dns_label(text).then(|| text.into()).ok_or("not a legal name for a namespace")
}

pub(super) fn run(arguments: Arguments, connection: &ConnectionArgs) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let result = runtime.block_on(serve(arguments, connection));
    // Dropping it would wait for a request that the cluster is not answering.
    runtime.shutdown_background();
    result.map_err(|error| anyhow!(explain(&error)))
}

async fn serve(arguments: Arguments, connection: &ConnectionArgs) -> anyhow::Result<()> {
    let Arguments { listen, no_open, mut namespaces, replay, settings } = arguments;
    let console = if let Some(folder) = replay {
        ensure!(folder.is_dir(), "{} is not a folder", folder.display());
        Console::of_replay(Replay::new(folder, settings.into(), files::read_case))?
    } else {
        namespaces.extend(connection.namespace.clone());
        namespaces.sort();
        namespaces.dedup();
        Console::of_cluster(Cluster::connect(&connection.access()).await?, namespaces)?
    };
    let listener = match listen {
        Some(address) => TcpListener::bind(address).with_context(|| format!("cannot listen on {address}"))?,
        None => TcpListener::bind(&[USUAL_PORT, 0].map(|port| SocketAddr::from((Ipv4Addr::LOCALHOST, port)))[..])?,
    };
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let address = console.address(listener.local_addr()?);
    output::note(
        "The console is at this address, until you press Ctrl-C. Its token gives your rights, so keep it to yourself.",
    );
    output::print(&address)?;
    // The file must last until the browser has read it.
    let _redirect = if no_open { None } else { open_in_browser(&address).inspect_err(say_not_opened).ok() };
    tokio::select! {
        served = console.serve(listener) => served,
        _ = interrupt.recv() => Ok(()),
        _ = terminate.recv() => Ok(()),
    }
}

/// Other users of the machine can read a command line, so the token goes through a file that only this user can read.
fn open_in_browser(address: &str) -> std::io::Result<NamedTempFile> {
    let mut file = tempfile::Builder::new().prefix("terrace-ui-").suffix(".html").tempfile()?;
    write!(file, r#"<!doctype html><title>Terrace</title><meta http-equiv="refresh" content="0;url={address}">"#)?;
    open::that_detached(file.path())?;
    Ok(file)
}

fn say_not_opened(error: &std::io::Error) {
    output::note(&format!("No browser could be started ({error}). Open the address yourself."));
}
