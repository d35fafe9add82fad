if(TARGET dangle_program_target)
  dangle_program_fuzzer(adaptor_fuzzer)
endif()
