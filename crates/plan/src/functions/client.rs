//! One function's gRPC endpoint, without TLS, as `crossplane render` calls it.

use std::error::Error;

use bytes::{Buf, BufMut, Bytes};
use http::uri::PathAndQuery;
use rollout_base::{fault::quote, limits::MIB};
use rollout_wire::SERVICES;
use tonic::{
    Code, Status,
    client::Grpc,
    codec::{Codec, DecodeBuf, Decoder, EncodeBuf, Encoder},
    transport::{Channel, Endpoint},
};

/// Crossplane accepts no larger one.
const RESPONSE_BYTES: usize = 4 * MIB;

pub struct Client {
    pub address: String,
    grpc: Grpc<Channel>,
    /// Indexes [`SERVICES`].
    version: usize,
}

pub enum CallError {
    Unreachable(String),
    /// It completes "function NAME …".
    Refused(String),
}

/// Reads a gRPC target, such as `localhost:9443`, `:9443` or `dns:///localhost:9443`.
pub fn endpoint(address: &str) -> Result<Endpoint, String> {
    let wrong = || format!("{} is no address; write HOST:PORT or unix://PATH", quote(address));
    if address.starts_with("unix:") {
        return Endpoint::from_shared(address.to_owned()).map_err(|_| wrong());
    }
    let schemes = ["dns:///", "passthrough:///", "http://"];
    let bare = schemes.iter().find_map(|scheme| address.strip_prefix(scheme)).unwrap_or(address);
    let (host, port) = bare.rsplit_once(':').ok_or_else(wrong)?;
    let port: u16 = port.parse().ok().filter(|_| !host.contains('/')).ok_or_else(wrong)?;
    let host = if host.is_empty() { "localhost" } else { host };
    Endpoint::from_shared(format!("http://{host}:{port}")).map_err(|_| wrong())
}

impl Client {
    pub fn new(address: &str) -> Result<Self, String> {
        let grpc = Grpc::new(endpoint(address)?.connect_lazy());
        let grpc = grpc.max_decoding_message_size(RESPONSE_BYTES);
        Ok(Self { address: address.to_owned(), grpc, version: 0 })
    }

    /// Like Crossplane, it falls back to the older version of the service.
    pub async fn call(&mut self, request: Bytes) -> Result<Bytes, CallError> {
        loop {
            let path = PathAndQuery::try_from(format!("/{}/RunFunction", SERVICES[self.version]));
            let path = path.map_err(|error| CallError::Refused(error.to_string()))?;
            self.grpc.ready().await.map_err(|error| CallError::Unreachable(root_cause(&error)))?;
            match self.grpc.unary(tonic::Request::new(request.clone()), path, RawCodec).await {
                Ok(response) => return Ok(response.into_inner()),
                Err(status)
                    if status.code() == Code::Unimplemented
                        && self.version + 1 < SERVICES.len() =>
                {
                    self.version += 1;
                }
                Err(status) => return Err(explain(&status)),
            }
        }
    }
}

fn explain(status: &Status) -> CallError {
    // Only a status that our side made has a source.
    match (status.source(), status.code()) {
        (Some(source), _) => CallError::Unreachable(root_cause(source)),
        (None, Code::OutOfRange) if status.message().contains("too large") => CallError::Refused(
            format!("answered with over {} MiB, which Crossplane refuses", RESPONSE_BYTES / MIB),
        ),
        (None, code) => {
            CallError::Refused(format!("answered with the error {code:?}: {}", status.message()))
        }
    }
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |&error| error.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}

struct RawCodec;

impl Codec for RawCodec {
    type Encode = Bytes;
    type Decode = Bytes;
    type Encoder = Self;
    type Decoder = Self;

    fn encoder(&mut self) -> Self {
        Self
    }

    fn decoder(&mut self) -> Self {
        Self
    }
}

impl Decoder for RawCodec {
    type Item = Bytes;
    type Error = Status;

    fn decode(&mut self, buffer: &mut DecodeBuf<'_>) -> Result<Option<Bytes>, Status> {
        Ok(Some(buffer.copy_to_bytes(buffer.remaining())))
    }
}

impl Encoder for RawCodec {
    type Item = Bytes;
    type Error = Status;

    fn encode(&mut self, request: Bytes, buffer: &mut EncodeBuf<'_>) -> Result<(), Status> {
        buffer.put(request);
        Ok(())
    }
}
