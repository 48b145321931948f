//! This program as the web server in a static site's image.

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::process::Command;

use cap_std::fs::Dir;
use setpoint_gateway::Site;

/// Serves the working folder on `$PORT`.
pub fn serve() -> io::Result<()> {
    let port = std::env::var("PORT").ok().and_then(|it| it.parse().ok());
    let port = port.ok_or_else(|| io::Error::other("set PORT"))?;
    let listener = TcpListener::bind((Ipv4Addr::UNSPECIFIED, port))?;
    let site = Site::new(Dir::open_ambient_dir(".", cap_std::ambient_authority())?);
    let served = tokio::runtime::Runtime::new()?.block_on(site.serve(listener));
    served.map_err(io::Error::other)
}

/// This program's loader and libraries, at the paths where it looks for them.
pub fn libraries() -> io::Result<Vec<PathBuf>> {
    let mut program = Command::new("/proc/self/exe");
    let output = program.env("LD_TRACE_LOADED_OBJECTS", "1").output()?;
    let text = String::from_utf8_lossy(&output.stdout);
    let lines = text.lines().filter(|line| line.contains(" (0x"));
    let paths = lines.filter_map(|line| line.split_whitespace().find(|it| it.starts_with('/')));
    Ok(paths.map(PathBuf::from).collect())
}
