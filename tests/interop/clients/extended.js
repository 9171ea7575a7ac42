// A stateless client that takes tasks and follows tool changes: `node extended.js URL|COMMAND`.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { TasksClientExtension } from "@modelcontextprotocol/client/ext/tasks";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const target = process.argv[2];
const tasks = new TasksClientExtension();
const client = new Client(
  { name: "extended", version: "1" },
  {
    versionNegotiation: { mode: "auto" },
    extensions: [tasks],
    listChanged: { tools: { debounceMs: 0, onChanged: () => console.error("the tools changed") } },
  },
);

async function call(params) {
  const outcome = await tasks.callTool(params);
  if (outcome.kind === "result") return outcome.result;
  const task = await tasks.waitFor(outcome.task.taskId);
  if (task.status !== "completed") throw new Error(`the task has ${task.status}`);
  return task.result;
}

try {
  await client.connect(
    target.startsWith("http")
      ? new StreamableHTTPClientTransport(new URL(target))
      : new StdioClientTransport({ command: target }),
  );
  console.log(...(await client.listTools()).tools.map((tool) => tool.name));
  console.log((await call({ name: "greet", arguments: { who: "you" } })).content);
  for (const uri of ["note://a", "note://b"]) {
    console.log((await client.readResource({ uri })).contents);
  }
} catch (error) {
  console.error(String(error));
  process.exitCode = 3;
}
await client.close();
