//! A gRPC client that sends and receives bytes.

use std::fs;

use bytes::{Buf, BufMut, Bytes};
use prost::Message;
use rollout_wire::proto::{RunFunctionResponse, Severity};
use tonic::{
    Status,
    client::Grpc,
    codec::{Codec, DecodeBuf, Decoder, EncodeBuf, Encoder},
    transport::{Certificate, Channel, ClientTlsConfig, Endpoint, Identity},
};

use super::TLS_DIR;

pub const V1: &str = "/apiextensions.fn.proto.v1.FunctionRunnerService/RunFunction";
pub const V1BETA1: &str = "/apiextensions.fn.proto.v1beta1.FunctionRunnerService/RunFunction";
pub const HEALTH: &str = "/grpc.health.v1.Health/Check";

pub fn connect(address: &str) -> Channel {
    let uri = if address.starts_with('/') {
        format!("unix://{address}")
    } else {
        format!("http://{address}")
    };
    Endpoint::from_shared(uri).unwrap().connect_lazy()
}

/// `certificate` names a client certificate of the fixtures.
pub fn connect_tls(address: &str, certificate: Option<&str>) -> Channel {
    let read = |name: &str| fs::read(format!("{TLS_DIR}/{name}")).unwrap();
    let mut tls = ClientTlsConfig::new()
        .domain_name("localhost")
        .ca_certificate(Certificate::from_pem(read("ca.crt")));
    if let Some(certificate) = certificate {
        tls = tls.identity(Identity::from_pem(read(certificate), read("tls.key")));
    }
    Endpoint::from_shared(format!("https://{address}"))
        .unwrap()
        .tls_config(tls)
        .unwrap()
        .connect_lazy()
}

pub async fn call(
    channel: &Channel,
    method: &'static str,
    request: Bytes,
) -> Result<Bytes, Status> {
    let mut client = Grpc::new(channel.clone()).max_decoding_message_size(usize::MAX);
    client.ready().await.map_err(|error| Status::unavailable(error.to_string()))?;
    Ok(client
        .unary(tonic::Request::new(request), method.parse().unwrap(), RawCodec)
        .await?
        .into_inner())
}

pub fn decode(response: Bytes) -> RunFunctionResponse {
    RunFunctionResponse::decode(response).unwrap()
}

pub fn fatal(response: &RunFunctionResponse) -> Option<&str> {
    response
        .results
        .iter()
        .find(|result| result.severity() == Severity::Fatal)
        .map(|result| &*result.message)
}

pub struct RawCodec;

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

impl Encoder for RawCodec {
    type Item = Bytes;
    type Error = Status;

    fn encode(&mut self, message: Bytes, buffer: &mut EncodeBuf<'_>) -> Result<(), Status> {
        buffer.put(message);
        Ok(())
    }
}

impl Decoder for RawCodec {
    type Item = Bytes;
    type Error = Status;

    fn decode(&mut self, buffer: &mut DecodeBuf<'_>) -> Result<Option<Bytes>, Status> {
        Ok(Some(buffer.copy_to_bytes(buffer.remaining())))
    }
}
