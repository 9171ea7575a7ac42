// Preloaded into the conformance suite, whose mock servers would listen on every interface.
import { Server, _createServerHandle as createServerHandle } from "node:net";

const listen = Server.prototype.listen;
Server.prototype.listen = function (port, ...rest) {
  const done = rest.find((each) => typeof each === "function");
  // Given a host, `listen` binds later, and the suite asks for the port at once.
  const handle = createServerHandle("127.0.0.1", port, 4);
  return listen.call(this, handle, done);
};
