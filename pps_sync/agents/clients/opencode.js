// Written by `pps setup opencode`, which also replaces and removes it.
import { execFile } from "node:child_process"

const pps = {}

// Gives what the hook printed. It never throws, since that would fail the person's turn.
const hook = (moment, fields) =>
  new Promise((resolve) => {
    const [program, ...args] = pps.command
    const env = { ...process.env, ...pps.env }
    const how = { env, timeout: 1000 * pps.seconds[moment], windowsHide: true }
    const child = execFile(program, args, how, (error, output) => resolve(error ? "" : output))
    child.stdin.on("error", () => {})
    child.stdin.end(JSON.stringify({ hook_event_name: moment, ...fields }))
  }).catch(() => "")

export const Pps = async ({ client, directory }) => {
  const created = new Set()
  const starts = new Map() // of each session that has had a prompt: how it starts anew, or null
  let captured = Promise.resolve()

  const call = (moment, session, fields) =>
    hook(moment, { session_id: session, cwd: directory, ...fields })

  // Null for a sub-agent's session.
  const howItStarts = async (id) => {
    const { data } = await client.session.get({ path: { id } })
    if (data?.parentID) return null
    if (!created.has(id)) return "resume"
    return /\(fork #\d+\)$/.test(data?.title) ? "fork" : "startup"
  }

  const tell = async (session, { message, parts }) => {
    const source = starts.has(session) ? starts.get(session) : await howItStarts(session)
    if (!source && !starts.has(session)) return
    starts.set(session, null)
    await captured
    const typed = parts.filter((p) => p.type === "text" && p.text && !p.synthetic && !p.ignored)
    const prompt = typed.map((part) => part.text).join("\n")
    const opening = source && (await call("start", session, { source }))
    const recalled = await call("prompt", session, { prompt, message_id: message.id })
    const text = [opening, recalled].filter(Boolean).join("\n\n")
    if (text) {
      const place = { id: `${parts.at(-1).id}pps`, sessionID: session, messageID: message.id }
      parts.push({ ...place, type: "text", text, synthetic: true })
    }
  }

  return {
    "chat.message": (input, output) => tell(input.sessionID, output).catch(() => {}),
    event: async ({ event }) => {
      const session = event.properties?.sessionID
      if (event.type === "session.created") created.add(event.properties.info.id)
      if (!starts.has(session)) return
      if (event.type === "session.compacted") starts.set(session, "compact")
      if (event.type === "session.idle") captured = captured.then(() => call("reply", session))
    },
    // Events are not awaited, so without this `opencode run` would exit before the reply is stored.
    dispose: async () => {
      await captured
      for (const session of starts.keys()) await call("end", session, { reason: "exit" })
    },
  }
}
