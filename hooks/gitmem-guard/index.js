// OpenClaw stops loading a MEMORY.md that both its file tools and another program have written.
// So this refuses those tools' writes to the one that gitmem keeps.
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

// `gitmem connect openclaw` writes this file.
const SHARED_MEMORY = JSON.parse(readFileSync(new URL("./guarded.json", import.meta.url), "utf8")).file;
const FILE_TOOLS = new Set(["write", "edit", "apply_patch"]);
const PATCH_HEADER = /^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$/gm;
const REASON =
  "MEMORY.md is shared through gitmem, and OpenClaw would stop loading it after this write. " +
  "Make the same change with gitmem__memory_update, with target MEMORY.md.";

function pathsOf({ params = {}, derivedPaths = [] }) {
  const patched = [...String(params.input ?? "").matchAll(PATCH_HEADER)].map((header) => header[1]);
  return [params.path, params.file_path, ...patched, ...derivedPaths].filter((path) => typeof path === "string");
}

// In lower case, as a Mac's disk compares names.
function canonical(file) {
  if (existsSync(file)) return realpathSync(file).toLowerCase();
  return join(canonical(dirname(file)), basename(file).toLowerCase());
}

function isSharedMemory(path, workspace) {
  const plain = path.trim().replace(/^@/, "").replace(/^~(?=\/)/, homedir());
  const file = resolve(workspace, plain.startsWith("file://") ? fileURLToPath(plain) : plain);
  return canonical(file) === canonical(SHARED_MEMORY);
}

export default {
  id: "gitmem-guard",
  name: "gitmem guard",
  register(api) {
    api.on("before_tool_call", (event, context) => {
      if (!FILE_TOOLS.has(event.toolName)) return;
      const workspace = api.runtime.agent.resolveAgentWorkspaceDir(api.config, context.agentId ?? "main");
      if (pathsOf(event).some((path) => isSharedMemory(path, workspace))) return { block: true, blockReason: REASON };
    });
  },
};
