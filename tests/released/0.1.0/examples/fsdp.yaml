# For `accelerate launch --config_file`. It has not run on a GPU.
compute_environment: LOCAL_MACHINE
distributed_type: FSDP
mixed_precision: bf16
num_machines: 1
fsdp_config:
  fsdp_version: 2
  fsdp_auto_wrap_policy: TRANSFORMER_BASED_WRAP
  fsdp_reshard_after_forward: true
  # With `lora`, only the first process then reads the weights.
  fsdp_cpu_ram_efficient_loading: true
  # Each checkpoint then holds an ordinary adapter, which `adapt` needs.
  fsdp_state_dict_type: FULL_STATE_DICT
