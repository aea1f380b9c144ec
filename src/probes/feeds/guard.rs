//! Keeps a feed's address, or a redirect from it, from reaching this machine or its network.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use ipnet::IpNet;
use reqwest::Url;

use super::Network;
use crate::model::Failure;

const REFUSED: [&str; 15] = [
    "0.0.0.0/8",      // this host
    "10.0.0.0/8",     // private
    "100.64.0.0/10",  // carrier-grade NAT
    "127.0.0.0/8",    // loopback
    "169.254.0.0/16", // link-local
    "172.16.0.0/12",  // private
    "192.0.0.0/24",   // protocol assignments
    "192.168.0.0/16", // private
    "224.0.0.0/3",    // multicast, reserved and broadcast
    "::/96",          // unspecified, loopback and IPv4-compatible
    "64:ff9b:1::/48", // local NAT64
    "fc00::/7",       // unique local
    "fe80::/10",      // link-local
    "fec0::/10",      // site-local
    "ff00::/8",       // multicast
];

/// Where a request for `url` may go. One refused address among several refuses them all.
pub async fn addresses(network: &impl Network, url: &Url) -> Result<Vec<SocketAddr>, Failure> {
    let host = url.host_str().filter(|_| url.scheme() == "https").ok_or(Failure::AddressRefused)?;
    let port = url.port().unwrap_or(443);
    // `Url` has already turned spellings such as `0x7f.1` into the usual one.
    let addresses = match host.trim_matches(['[', ']']).parse() {
        Ok(literal) => vec![SocketAddr::new(literal, port)],
        Err(_) => network.resolve(host, port).await.ok().filter(|all| !all.is_empty()).ok_or(Failure::Unreachable)?,
    };
    match addresses.iter().any(|address| is_refused(destination(address.ip()))) {
        true => Err(Failure::AddressRefused),
        false => Ok(addresses),
    }
}

fn is_refused(address: IpAddr) -> bool {
    REFUSED.iter().any(|range| range.parse::<IpNet>().expect("the table holds ranges").contains(&address))
}

/// The IPv4 address that a mapped, NAT64 or 6to4 address stands for. Any other stands for itself.
fn destination(address: IpAddr) -> IpAddr {
    let IpAddr::V6(v6) = address else { return address };
    match v6.segments() {
        [0, 0, 0, 0, 0, 0xffff, high, low] | [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into()
        }
        _ => address,
    }
}
