// What a team puts in front of Temporal: TLS, and a client certificate or an API key.
import { readFileSync } from "node:fs";
import { connect, createSecureServer } from "node:http2";
import { argv } from "node:process";

const [port, behind, apiKey] = argv.slice(2);
const temporal = connect(`http://127.0.0.1:${behind}`);
const [ca, cert, key] = ["ca.pem", "server.pem", "server.key"].map((file) => readFileSync(file));
const server = createSecureServer({ ca, cert, key, requestCert: true, rejectUnauthorized: false });

server.on("stream", (stream, headers) => {
  const socket = /** @type {import("node:tls").TLSSocket} */ (stream.session?.socket);
  stream.on("error", () => {});
  if (!socket.authorized && headers.authorization !== `Bearer ${apiKey}`) {
    const refusal = { "content-type": "application/grpc", "grpc-status": "16", "grpc-message": "who are you" };
    stream.respond(refusal, { endStream: true });
    return;
  }
  const call = temporal.request({ ...headers, ":scheme": "http" });
  /** @type {import("node:http2").IncomingHttpHeaders} */
  let trailers = {};
  call.on("error", () => stream.destroy());
  call.on("trailers", (given) => (trailers = given));
  call.on("response", (given) => {
    const isAll = "grpc-status" in given;
    if (stream.destroyed) return;
    stream.respond(given, { endStream: isAll, waitForTrailers: !isAll });
    call.pipe(stream);
  });
  stream.on("wantTrailers", () => stream.sendTrailers(trailers));
  stream.on("close", () => call.close());
  stream.pipe(call);
});
server.listen(Number(port), "127.0.0.1");
