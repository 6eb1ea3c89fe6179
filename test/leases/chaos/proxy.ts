import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { onTestFinished } from "vitest";

/**
 * A TCP proxy on loopback, which takes the servers at these addresses in turn, as a load balancer does.
 * When `dropsReply` says so it cuts the connection, after the server has acted and before the client hears.
 */
export async function proxy(addresses: string[], dropsReply: (reply: Buffer) => boolean = () => false) {
  const sockets = new Set<Socket>();
  let turn = 0;
  const server = createServer({ noDelay: true }, (near) => {
    const port = Number(new URL(addresses[turn++ % addresses.length]).port);
    const far = connect({ host: "127.0.0.1", port, noDelay: true });
    const cut = () => [near, far].map((socket) => sockets.delete(socket.destroy()));
    for (const socket of [near, far]) sockets.add(socket.on("error", cut).on("close", cut));
    near.pipe(far).on("data", (reply) => (dropsReply(reply) ? cut() : near.write(reply)));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return addresses[0].replace(/(127\.0\.0\.1):\d+/, `$1:${(server.address() as AddressInfo).port}`);
}
