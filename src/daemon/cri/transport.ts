import { connect } from 'node:net';
import { pipeline } from 'node:stream';
import { createGunzip, gzipSync } from 'node:zlib';
import type { DescMessage } from '@bufbuild/protobuf';
import { createClient, type Client, type Transport } from '@connectrpc/connect';
import { compressionGzip, createNodeHttpClient, Http2SessionManager } from '@connectrpc/connect-node';
import { encodeEnvelope, type Compression, type UniversalClientFn } from '@connectrpc/connect/protocol';
import { createTransport } from '@connectrpc/connect/protocol-grpc';
import { FairSemaphore } from '../../kube/fair-queue.ts';
import { ChunkReader, readKnownFields } from './known-fields.ts';
import { RuntimeService } from './runtime_pb.ts';
import { Tasks } from './tasks_pb.ts';

export type Service = Client<typeof RuntimeService>;

export interface Connection {
  plain: Service;
  /** Compresses its calls. A runtime that knows gzip then compresses its answers, and any other refuses the call. */
  gzip: Service;
  tasks: Client<typeof Tasks>;
  close(): void;
}

const BASE_URL = 'http://localhost';
/** The default of the runtimes and of the kubelet. */
const MAX_MESSAGE_BYTES = 16 * 1024 * 1024;
/** An answer up to this size is not worth filtering. The library parses it much faster. */
const SMALL_MESSAGE_BYTES = 16 * 1024;
/** Synchronous, so that many hooks at once do not each hold a compressor. */
const GZIP: Compression = { ...compressionGzip, compress: (bytes) => Promise.resolve(gzipSync(bytes)) };

/** gRPC on a Unix socket. It reconnects by itself, and an answer of any size takes little memory. */
export function connectToRuntime(socketPath: string): Connection {
  const session = new Http2SessionManager(
    BASE_URL,
    {},
    {
      createConnection: () => connect(socketPath),
      // An error message is a header, and may quote a hook's command. With this limit the runtime fails that one call.
      // Without it, Node would close the connection that all stops share.
      settings: { maxHeaderListSize: 32 * 1024 },
      // In MB. Large hooks that are still being sent count towards it, and beyond it Node refuses other calls.
      maxSessionMemory: 32,
    },
  );
  // When many answers are inflated at once, their buffers live long enough to escape V8's frequent collections.
  const inflations = new FairSemaphore({ concurrency: 1 });
  const send = createNodeHttpClient({ httpVersion: '2', sessionProvider: () => session });
  const httpClient: UniversalClientFn = async (request) => {
    // CRI-O closes a connection with any other content-type, such as the library's application/grpc+proto.
    request.header.set('content-type', 'application/grpc');
    const response = await send(request);
    const method = RuntimeService.methods.find(({ name }) => request.url.endsWith(`/${name}`));
    return method ? { ...response, body: withKnownFields(response.body, method.output, inflations) } : response;
  };
  const transportWith = (sendCompression: Compression | null): Transport =>
    createTransport({
      httpClient,
      baseUrl: BASE_URL,
      useBinaryFormat: true,
      binaryOptions: { readUnknownFields: false },
      interceptors: [],
      sendCompression,
      acceptCompression: [GZIP],
      compressMinBytes: 0,
      readMaxBytes: MAX_MESSAGE_BYTES,
      writeMaxBytes: MAX_MESSAGE_BYTES,
    });
  return {
    plain: createClient(RuntimeService, transportWith(null)),
    gzip: createClient(RuntimeService, transportWith(GZIP)),
    tasks: createClient(Tasks, transportWith(null)),
    close: () => session.abort(),
  };
}

/** Rewrites each large gRPC message of a response, so that the library sees only the fields in runtime.proto. */
async function* withKnownFields(
  body: AsyncIterable<Uint8Array>,
  schema: DescMessage,
  inflations: FairSemaphore,
): AsyncGenerator<Uint8Array> {
  const reader = new ChunkReader(body);
  while (await reader.hasMore()) {
    const prefix = await reader.bytes(5);
    const length = prefix.readUInt32BE(1);
    const isCompressed = prefix[0] === 1;
    if (!isCompressed && length <= SMALL_MESSAGE_BYTES) {
      yield encodeEnvelope(0, await reader.bytes(length));
      continue;
    }
    const payload = reader.take(length);
    const read = (message: AsyncIterable<Uint8Array>): Promise<Uint8Array> =>
      readKnownFields(new ChunkReader(message), schema);
    // The pipeline passes any error on to the reader of its last stream.
    const inflate = (): Promise<Uint8Array> => read(pipeline(payload, createGunzip(), () => {}));
    // Answers of a like size share a queue, so that a small one does not wait behind many large ones.
    const sizeClass = String(Math.clz32(length));
    yield encodeEnvelope(0, await (isCompressed ? inflations.run(sizeClass, inflate) : read(payload)));
  }
}
