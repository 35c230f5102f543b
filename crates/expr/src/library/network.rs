//! CEL's IP and CIDR extension, and Terraform's address arithmetic.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;

use super::strings::without_leading_zeros;
use crate::{
    functions::{Call, Definition, define},
    parsed::Parsed,
    value::{Evaluated, ITEM_COST, Key, Val},
};

const NOT_AN_ADDRESS: &str = "the text is not an IP address, such as 10.0.0.1";
const NOT_A_CIDR: &str = "the text is not a CIDR, such as 10.0.0.0/16";

pub const FUNCTIONS: &[Definition] = &[
    define("ip", 1..=1, "ip(string) or cidr.ip()", ip),
    define("isIP", 1..=1, "isIP(string)", |call| {
        Ok(Val::Bool(parse_address(call.only_text()?).is_some()))
    }),
    define("ip.isCanonical", 1..=1, "ip.isCanonical(string)", is_canonical),
    define("family", 1..=1, "ip(string).family()", |call| {
        Ok(Val::Int(if receiving_address(call)?.is_ipv4() { 4 } else { 6 }))
    }),
    define("isUnspecified", 1..=1, "ip(string).isUnspecified()", |call| {
        Ok(Val::Bool(receiving_address(call)?.is_unspecified()))
    }),
    define("isLoopback", 1..=1, "ip(string).isLoopback()", |call| {
        Ok(Val::Bool(receiving_address(call)?.is_loopback()))
    }),
    define("isLinkLocalUnicast", 1..=1, "ip(string).isLinkLocalUnicast()", |call| {
        Ok(Val::Bool(is_link_local_unicast(receiving_address(call)?)))
    }),
    define("isLinkLocalMulticast", 1..=1, "ip(string).isLinkLocalMulticast()", |call| {
        Ok(Val::Bool(is_link_local_multicast(receiving_address(call)?)))
    }),
    define("isGlobalUnicast", 1..=1, "ip(string).isGlobalUnicast()", |call| {
        Ok(Val::Bool(is_global_unicast(receiving_address(call)?)))
    }),
    define("cidr", 1..=1, "cidr(string)", |call| {
        Parsed::Cidr(parse_cidr(call.only_text()?).ok_or(call.failed(NOT_A_CIDR))?).into_val(call)
    }),
    define("isCIDR", 1..=1, "isCIDR(string)", |call| {
        Ok(Val::Bool(parse_cidr(call.only_text()?).is_some()))
    }),
    define("containsIP", 2..=2, "cidr(string).containsIP(ip or string)", contains_address),
    define("containsCIDR", 2..=2, "cidr(string).containsCIDR(cidr or string)", contains_cidr),
    define("masked", 1..=1, "cidr(string).masked()", |call| {
        Parsed::Cidr(receiving_cidr(call)?.trunc()).into_val(call)
    }),
    define("prefixLength", 1..=1, "cidr(string).prefixLength()", |call| {
        Ok(Val::Int(receiving_cidr(call)?.prefix_len().into()))
    }),
    define("cidrSubnet", 3..=3, "cidrSubnet(prefix, newbits, netnum), with whole numbers", subnet),
    define("cidrHost", 2..=2, "cidrHost(prefix, hostnum), with a whole number", host),
];

/// CEL refuses `::ffff:10.0.0.1`, but reads `::ffff:a00:1` as 10.0.0.1.
fn parse_address(text: &str) -> Option<IpAddr> {
    let written: IpAddr = text.parse().ok()?;
    let address = written.to_canonical();
    (address == written || !text.contains('.')).then_some(address)
}

fn parse_cidr(text: &str) -> Option<IpNet> {
    let (address, digits) = text.split_once('/')?;
    let (address, length): (IpAddr, u8) = (address.parse().ok()?, digits.parse().ok()?);
    let is_plain = address == address.to_canonical() && length.to_string() == digits;
    IpNet::new(address, length).ok().filter(|_| is_plain)
}

fn receiving_address(call: &Call) -> Evaluated<IpAddr> {
    match Parsed::receiver(call)? {
        Parsed::Ip(address) => Ok(*address),
        _ => Err(call.wrong_types()),
    }
}

fn receiving_cidr(call: &Call) -> Evaluated<IpNet> {
    match Parsed::receiver(call)? {
        Parsed::Cidr(cidr) => Ok(*cidr),
        _ => Err(call.wrong_types()),
    }
}

fn ip(call: &Call) -> Evaluated {
    let address = match call.operands {
        [Val::Text(_)] => parse_address(call.only_text()?).ok_or(call.failed(NOT_AN_ADDRESS))?,
        _ => receiving_cidr(call)?.addr(),
    };
    Parsed::Ip(address).into_val(call)
}

fn is_canonical(call: &Call) -> Evaluated {
    let text = call.only_text()?;
    Ok(Val::Bool(parse_address(text).ok_or(call.failed(NOT_AN_ADDRESS))?.to_string() == text))
}

fn is_link_local_unicast(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    }
}

fn is_link_local_multicast(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => matches!(address.octets(), [224, 0, 0, _]),
        IpAddr::V6(address) => address.segments()[0] & 0xff0f == 0xff02,
    }
}

/// As in Go, a private address counts too.
fn is_global_unicast(address: IpAddr) -> bool {
    !(address.is_unspecified()
        || address.is_loopback()
        || address.is_multicast()
        || address == Ipv4Addr::BROADCAST
        || is_link_local_unicast(address))
}

/// The second operand, given as text or as what `pick` accepts.
fn argument<T>(
    call: &Call,
    parse: fn(&str) -> Option<T>,
    why_not: &'static str,
    pick: fn(&Parsed) -> Option<T>,
) -> Evaluated<T> {
    match call.operands {
        [_, Val::Text(text)] => {
            call.pay_to_parse(text)?;
            parse(text).ok_or(call.failed(why_not))
        }
        [_, Val::Parsed(parsed)] => pick(parsed).ok_or_else(|| call.wrong_types()),
        _ => Err(call.wrong_types()),
    }
}

fn contains_address(call: &Call) -> Evaluated {
    let pick = |parsed: &Parsed| if let Parsed::Ip(it) = parsed { Some(*it) } else { None };
    let cidr = receiving_cidr(call)?;
    Ok(Val::Bool(cidr.contains(&argument(call, parse_address, NOT_AN_ADDRESS, pick)?)))
}

fn contains_cidr(call: &Call) -> Evaluated {
    let pick = |parsed: &Parsed| if let Parsed::Cidr(it) = parsed { Some(*it) } else { None };
    let cidr = receiving_cidr(call)?;
    Ok(Val::Bool(cidr.contains(&argument(call, parse_cidr, NOT_A_CIDR, pick)?)))
}

/// The first operand of one of Terraform's functions.
fn prefix(call: &Call) -> Evaluated<IpNet> {
    call.budget.spend(8 * ITEM_COST)?;
    let [Val::Text(text), ..] = call.operands else { return receiving_cidr(call) };
    call.pay_to_parse(text)?;
    // Terraform reads 010.0.0.0/08 as 10.0.0.0/8.
    let plain: String = text.split_inclusive(['.', '/']).map(without_leading_zeros).collect();
    parse_cidr(&plain).ok_or(call.failed(NOT_A_CIDR))
}

/// Terraform has one type of number, so 2.0 will do.
fn whole_operand(call: &Call, at: usize) -> Evaluated<i128> {
    match call.operands.get(at).and_then(Val::as_key) {
        Some(Key::Int(number)) => Ok(number),
        _ => Err(call.wrong_types()),
    }
}

/// The address that is `offset` above the start of the network, and must be inside it.
fn address_at(network: IpNet, offset: u128) -> Option<IpAddr> {
    let address: IpAddr = match network.network() {
        IpAddr::V4(start) => {
            Ipv4Addr::from(start.to_bits().checked_add(offset.try_into().ok()?)?).into()
        }
        IpAddr::V6(start) => Ipv6Addr::from(start.to_bits().checked_add(offset)?).into(),
    };
    network.contains(&address).then_some(address)
}

fn subnet(call: &Call) -> Evaluated {
    let (network, new_bits, number) =
        (prefix(call)?, whole_operand(call, 1)?, whole_operand(call, 2)?);
    let spare_bits = network.max_prefix_len() - network.prefix_len();
    let new_bits = u8::try_from(new_bits).ok().filter(|bits| *bits <= spare_bits);
    let new_bits = new_bits.ok_or(call.failed("newbits is negative, or the prefix lacks room"))?;
    let offset = match (u128::try_from(number), 1_u128.checked_shl((spare_bits - new_bits).into()))
    {
        (Ok(0), _) => Some(0),
        (Ok(number), Some(subnet_size)) => number.checked_mul(subnet_size),
        _ => None,
    };
    let start = offset.and_then(|offset| address_at(network, offset));
    let start = start.ok_or(call.failed("netnum is negative, or does not fit in newbits bits"))?;
    Ok(Val::Text(format!("{start}/{}", network.prefix_len() + new_bits).into()))
}

fn host(call: &Call) -> Evaluated {
    let (network, number) = (prefix(call)?, whole_operand(call, 1)?);
    let last = match network.hostmask() {
        IpAddr::V4(mask) => mask.to_bits().into(),
        IpAddr::V6(mask) => mask.to_bits(),
    };
    // A negative number counts from the end, where -1 is the last address.
    let offset =
        u128::try_from(number).ok().or_else(|| last.checked_sub(number.unsigned_abs() - 1));
    let address = offset.and_then(|offset| address_at(network, offset));
    let address = address.ok_or(call.failed("the prefix has no host with that number"))?;
    Ok(Val::Text(address.to_string().into()))
}
