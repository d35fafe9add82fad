if(TARGET dangle_program_target)
  dangle_program_fuzzer(lifetime_fuzzer)
endif()
