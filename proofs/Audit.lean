import Lean
import Tensure

/-!
Fails the build unless every declaration rests on Lean's standard axioms alone, and unless
`laws/proved.txt` lists exactly the laws and schemas that are proved.
-/

open Lean

/-- Anything else, such as `sorry` or `native_decide`, shows as a further axiom. -/
def standard : List Name := [``propext, ``Classical.choice, ``Quot.sound]

/-- A module that `Tensure.lean` did not import would escape the audit. -/
def auditImports : CoreM Unit := do
  let imported := (← getEnv).header.moduleNames
  for path in ← System.FilePath.walkDir "Tensure" do
    let module := (path.withExtension "").components.foldl Name.str .anonymous
    let isGenerated := (`Tensure.Statements).isPrefixOf module
    if path.extension == some "lean" && !isGenerated && !imported.contains module then
      logError m!"Tensure.lean must import {module}"

def declarations : CoreM (Array ConstantInfo) := do
  let header := (← getEnv).header
  return (header.moduleNames.zip header.moduleData).flatMap fun (module, data) =>
    if module.getRoot == `Tensure then data.constants else #[]

def auditAxioms : CoreM Unit := do
  for declaration in ← declarations do
    for used in ← collectAxioms declaration.name do
      unless standard.contains used do
        logError m!"{declaration.name} rests on the axiom {used}"

/-- What the record must say of a theorem, if it proves a law or a schema. -/
def line (declaration : ConstantInfo) : CoreM (Option String) := do
  match declaration with
  | .thmInfo { name := .str `Tensure.Schema schema, .. } => return schema
  | .thmInfo { name := .str `Tensure.Proof law, type, .. } =>
    let (env, statement) := (← getEnv, Name.str `Tensure.Statement law)
    let module := env.getModuleIdxFor? statement |>.map (env.header.moduleNames[·.toNat]!)
    unless type == .const statement [] && module.any (`Tensure.Statements).isPrefixOf do
      throwError "{declaration.name} must prove the generated {statement}"
    return (← findDocString? env statement).map (·.trimAscii.toString)
  | _ => return none

def auditRecord : CoreM Unit := do
  let proved ← (← declarations).filterMapM line
  let record ← IO.FS.lines "../laws/proved.txt"
  for line in proved.filter (!record.contains ·) do
    logError m!"add this line to laws/proved.txt:\n{line}"
  for line in record.filter (!proved.contains ·) do
    logError m!"nothing proves this line of laws/proved.txt:\n{line}"

run_meta do auditImports; auditAxioms; auditRecord
