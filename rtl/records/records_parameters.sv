// Empty here. For a chain that sets parameters of its records_core, daqloop compiles a definition of
// the macro RECORDS_CORE_PARAMETERS in this file's place.
