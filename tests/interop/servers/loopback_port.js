// Preloaded into a packaged server that would listen on every interface. It keeps the server's port.
import { Server } from "node:net";

const listen = Server.prototype.listen;
Server.prototype.listen = function (address, ...rest) {
  const done = rest.find((each) => typeof each === "function");
  return listen.call(this, Number(address.port ?? address), "127.0.0.1", done);
};
