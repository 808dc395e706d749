// The parameters of records_core, as in ".Width(12), .Taps(8)". For a chain that sets some, daqloop
// compiles their definition in this file's place. It must come before records_shell.sv.
`ifndef RECORDS_CORE_PARAMETERS
`define RECORDS_CORE_PARAMETERS
`endif
