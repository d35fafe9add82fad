if(TARGET dangle_program_target)
  dangle_program_fuzzer(pass_fuzzer)
endif()
