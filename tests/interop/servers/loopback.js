// Preloaded into server-everything, which would listen on every interface. Prints its URL.
import { Server } from "node:net";

const listen = Server.prototype.listen;
Server.prototype.listen = function () {
  const path = process.argv.includes("sse") ? "sse" : "mcp";
  const print = () => process.stdout.write(`http://127.0.0.1:${this.address().port}/${path}\n`);
  return listen.call(this, 0, "127.0.0.1", print);
};
console.log = () => {};
